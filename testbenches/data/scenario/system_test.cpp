#include "nvlsim/data/scenario/system.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "nvlsim/base/core/files.h"
#include "nvlsim/base/topology/place.h"
#include "nvlsim/base/topology/smi_matrix.h"
#include "nvlsim/data/scenario/presets.h"
#include "nvlsim/data/scenario/system_bandwidth.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim {
namespace {

using test::refusal;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

System from_text(std::string_view text, const std::vector<std::string>& settings = {}) {
  const test::ScratchFolder folder;
  return load_system(folder.write("mine.toml", text), settings);
}

NvlinkMatrix matrix_of(const System& system) {
  return nvlink_matrix(system.topology, system.topology.gpus_of_node(0));
}

std::string peer_of(const System& system, std::string_view port) {
  return system.topology[system.topology[find_place(system.topology, port).ports.at(0)].peer].name;
}

Basis basis_of(const System& system, std::string_view key) {
  const std::vector<ParameterRecord> records = system.parameters.records();
  return std::ranges::find(records, key, &ParameterRecord::key)->basis;
}

TEST(Presets, AreAllWiredConsistently) {
  ASSERT_EQ(system_preset_names().size(), 28);
  for (const std::string& name : system_preset_names()) {
    const Topology topology = load_system(name).topology;
    EXPECT_TRUE(std::ranges::is_sorted(topology.devices, {}, &Device::kind)) << name;
    EXPECT_TRUE(std::ranges::all_of(topology.ports, [&](const Port& port) {
      const Port& peer = topology[port.peer];
      return &topology[peer.peer] == &port && peer.kind == port.kind && peer.device != port.device &&
             topology[port.device].ports.at(port.local) == peer.peer;
    })) << name;
  }
}

TEST(Presets, AdvertisedTotalsComeOutOfTheWiring) {
  const auto nvlink = [](const std::string& name) {
    return advertised_bandwidth(load_system(name), LinkKind::NvLink);
  };
  for (const auto& [name, gbytes_per_s] : std::map<std::string, double>{{"dgx1-p100", 160},
                                                                        {"dgx1-v100", 300},
                                                                        {"dgx2", 300},
                                                                        {"ac922", 300},
                                                                        {"hgx-a100", 600},
                                                                        {"hgx-h800", 400},
                                                                        {"hgx-h100", 900},
                                                                        {"gh200-quad", 900},
                                                                        {"hgx-b200", 1800}}) {
    const Bandwidth bandwidth = nvlink(name);
    EXPECT_EQ(bandwidth.per_gpu_gbytes_per_s, gbytes_per_s) << name;
    EXPECT_EQ(bandwidth.aggregate_gbytes_per_s, gbytes_per_s * load_system(name).topology.gpu_count())
        << name;
  }
  EXPECT_NEAR(nvlink("gb200-nvl72").aggregate_gbytes_per_s, 130'000, 500);
  EXPECT_EQ(advertised_bandwidth(load_system("gh200-quad"), LinkKind::C2c).per_gpu_gbytes_per_s, 900);
  const Bandwidth pcie = advertised_bandwidth(load_system("pcie-gen5"), LinkKind::Pcie);
  EXPECT_NEAR(nvlink("gb200-nvl72").per_gpu_gbytes_per_s / pcie.per_gpu_gbytes_per_s, 14, 0.5);
}

TEST(Presets, FollowThePublishedPortMapsCountedFromZero) {
  EXPECT_EQ(peer_of(load_system("hgx-h100"), "gpu0.link0"), "switch1.port36");
  EXPECT_EQ(peer_of(load_system("hgx-h200"), "gpu7.link9"), "switch3.port55");
  EXPECT_EQ(peer_of(load_system("hgx-a100"), "gpu0.link1"), "switch3.port9");
  EXPECT_EQ(peer_of(load_system("hgx-a100"), "gpu7.link10"), "switch4.port24");
  EXPECT_EQ(peer_of(load_system("dgx2"), "gpu8.link0"), "switch9.port16");
  EXPECT_EQ(peer_of(load_system("dgx2"), "switch2.port8"), "switch8.port8");
  EXPECT_THAT(peer_of(load_system("hgx-b200"), "gpu3.link17"), testing::StartsWith("switch0."));
}

TEST(Presets, RacksFillEveryPortOfEveryChip) {
  for (const auto& [name, trays] :
       std::map<std::string, int>{{"gb200-nvl72", 9}, {"gb200-nvl36x2", 18}, {"gb200-nvl576", 216}}) {
    const Topology topology = load_system(name).topology;
    EXPECT_TRUE(std::ranges::all_of(topology.devices, [](const Device& device) {
      return device.kind != DeviceKind::NvSwitch || device.ports.size() == 72;
    })) << name;
    EXPECT_EQ(topology.devices.back().switch_tray, trays - 1);
    EXPECT_THAT(topology.gpus_of_node(17), ElementsAre(68, 69, 70, 71));
  }
}

TEST(Presets, AgreeWithRealMatricesAndSoDoThePastes) {
  SKIP_WITHOUT_SAMPLES();
  struct Machine {
    std::string file;
    std::string preset;
    int inferred_generation;
  };
  for (const auto& [file, preset, generation] :
       std::vector<Machine>{{"dgx1_v100", "dgx1-v100", 2},
                            {"a100_4x_direct", "a100-quad", 3},
                            {"a100_8x", "hgx-a100", 3},
                            {"a800_8x", "hgx-h800", 3},
                            {"h100_8x", "hgx-h100", 4},
                            {"h100_pcie_bridged", "h100-pcie-bridge", 3},
                            {"h200_8x_nics", "hgx-h200", 4},
                            {"b200_8x", "hgx-b200", 4},
                            {"gb200_tray", "gb200-nvl72", 4}}) {
    const std::string path = test::sample_path("counters/topo_" + file + ".txt");
    const System modelled = load_system(preset);
    const System pasted = load_system(path);
    EXPECT_EQ(matrix_of(modelled), read_smi_matrix(read_file(path), path)) << file;
    EXPECT_EQ(matrix_of(pasted), matrix_of(modelled)) << file;
    EXPECT_EQ(pasted.parameters.values().link.generation, generation) << file;
    EXPECT_EQ(pasted.topology.count(DeviceKind::NvSwitch) > 0,
              modelled.topology.count(DeviceKind::NvSwitch) > 0)
        << file;
  }
  EXPECT_THAT(refusal([] { load_system(test::sample_path("counters/topo_b200_gpu2_off_fabric_FAULT.txt")); }),
              HasSubstr("paste every GPU's row"));
}

TEST(Parameters, EachLayerOverridesTheOneBefore) {
  const std::string file = "extends = 'hgx-h100'\n[link]\nlanes = 4\nlatency = '70ns'\n";
  const System system = from_text(file, {"link.latency=90ns", "link.generation = 5"});
  const LinkParameters& link = system.parameters.values().link;
  EXPECT_EQ(link.lane_rate_gbps, 212.5);
  EXPECT_EQ(link.fec.code, FecCode::Rs544);
  EXPECT_EQ(link.lanes, 4);
  EXPECT_EQ(link.latency, 90 * kNanosecond);
  EXPECT_EQ(link.replay.depth_flits, kAuto);
  EXPECT_EQ(basis_of(system, "link.lane_rate_gbps"), Basis::Published);
  EXPECT_EQ(basis_of(system, "link.lanes"), Basis::Assumed);
  EXPECT_EQ(from_text(file, {"link.generation=3"}).parameters.values().link.fec.code, FecCode::None);

  const System projected = load_system("pair", {"link.generation=6", "topology.links=36"});
  EXPECT_NEAR(advertised_bandwidth(projected, LinkKind::NvLink).per_gpu_gbytes_per_s, 3000, 0.1);
  EXPECT_EQ(basis_of(projected, "link.lane_rate_gbps"), Basis::Assumed);
  EXPECT_THAT(projected.notes, Contains(HasSubstr("projection")));
}

TEST(Parameters, ThatCannotApplyAreRefused) {
  const auto setting = [](const char* system, const char* text) {
    return refusal([&] { load_system(system, {text}); });
  };
  EXPECT_EQ(load_system("crossbar", {"topology.gpus=72"}).topology.gpu_count(), 72);
  EXPECT_THAT(setting("hgx-h100", "Topology.GPUs=4"), HasSubstr("topology.gpus has no effect on hgx-h100"));
  EXPECT_THAT(setting("crossbar", "topology.links=2"), HasSubstr("no effect"));
  EXPECT_THAT(setting("pair", "switch.arbiter=pim"), HasSubstr("has no switch"));
  EXPECT_THAT(setting("gb200-nvl72", "trunk.latency=1us"), HasSubstr("has no trunks"));
  EXPECT_THAT(setting("hgx-h100", "pcie.path=host_staged"), HasSubstr("no effect"));
  EXPECT_THAT(setting("pcie-gen5", "link.generation=4"), HasSubstr("has no NVLink"));
  EXPECT_THAT(setting("pcie-gen5", "topology.gpus=512"), HasSubstr("limit of 512 ports"));
  EXPECT_THAT(setting("pair", "link.latency"), HasSubstr("expected KEY=VALUE"));
  EXPECT_THAT(setting("hgx-h10", "link.ber=0"), HasSubstr("did you mean 'hgx-h100'"));
}

TEST(SystemFile, ReadsTheSameHoweverItIsTyped) {
  for (const char* text :
       {"link.latency = '70ns'\n[devices]\ngpus = 3\n[[wire]]\nfrom = 'gpu*'\nto = 'gpu*'\nlinks = 2\n",
        "\xEF\xBB\xBF[Link]\r\nLatency = \"70 ns\"\r\n[Devices]\r\nGPUs = '3'\r\n[Wire]\r\nFrom = 'GPU0, "
        "GPU1, 2'\r\n"
        "To = ['gpu0', 'gpu1-2']\r\nLinks = 2.0",
        "'link.latency' = '0.07us'\ndevices = {gpus = 3}\nwire = [{from = 'gpu0', to = 'gpu1,2', links = "
        "2},\n"
        "{from = 'gpu1.link0, 1', to = 'gpu2'}]"}) {
    const System system = from_text(text);
    EXPECT_EQ(matrix_of(system), (NvlinkMatrix{{0, 2, 2}, {2, 0, 2}, {2, 2, 0}})) << text;
    EXPECT_EQ(system.parameters.values().link.latency, 70 * kNanosecond) << text;
    EXPECT_THAT(system.notes, ElementsAre(HasSubstr("took NVLink generation 3")));
  }
}

TEST(SystemFile, ThatUsesAPortTwiceOrIsDisconnectedIsRefusedWithThePortsName) {
  const auto wiring = [](const std::string& wires) {
    return refusal([&] { from_text("devices = {gpus = 4, switches = 1}\nwire = [\n" + wires + "]"); });
  };
  EXPECT_THAT(wiring("{from = 'gpu0.link1', to = 'switch0'},\n{from = 'gpu0.link1', to = 'gpu1'}"),
              testing::ContainsRegex("mine.toml:4: gpu0.link1 is used twice, first at .*mine.toml:3"));
  EXPECT_THAT(wiring("{from = 'gpu0-1.link0', to = 'switch0.port7,7'}"),
              HasSubstr("switch0.port7 is used twice"));
  EXPECT_THAT(wiring("{from = 'gpu0-2', to = 'switch0'}"),
              HasSubstr("disconnected: nothing is wired to gpu3.link0"));
  EXPECT_THAT(wiring("{from = 'gpu0-1', to = 'switch0'}, {from = 'gpu2.link5', to = 'gpu3'}"),
              HasSubstr("disconnected: no link joins gpu2.link5"));
}

TEST(SystemFile, JoinsIslandsByPcieWhenAsked) {
  const System pairs =
      from_text("devices = {gpus = 4, pcie = true}\nwire = {from = 'gpu0', to = 'gpu1', repeat = 2}");
  EXPECT_EQ(matrix_of(pairs), (NvlinkMatrix{{0, 1, 0, 0}, {1, 0, 0, 0}, {0, 0, 0, 1}, {0, 0, 1, 0}}));
  EXPECT_EQ(pairs.topology.count(LinkKind::Pcie), 5);
  const System chain = from_text("devices.gpus = 3\nwire = {from = 'gpu0,2', to = 'gpu1'}");
  EXPECT_THAT(chain.notes, Contains(HasSubstr("use PCIe 4")));
}

TEST(SystemFile, MistakesAreNamed) {
  const std::string two = "devices = {gpus = 2, switches = 2}\n[[wire]]\nfrom = 'gpu0'\n";
  std::string deep_key = "a";
  for (int i = 0; i < 4000; ++i) deep_key += ".a";
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"", "describes no system"},
           {"extend = 'pair'", "mine.toml:1: unknown key 'extend'; did you mean 'extends'"},
           {"extends = 'dgx1'", "did you mean 'dgx1-p100'"},
           {"extends = 'pair'\nlink.latncy = '1us'", "mine.toml:2: unknown parameter 'link.latncy'"},
           {"extends = 'pair'\nlink.latency = 50ns", "mine.toml:2: found 'link.latency = 50ns'"},
           {"extends = 'pair'\nExtends = 'pair'", "mine.toml:2: Extends is given twice"},
           {"extends = 'pair'\nlink.latency = '1us'\n'link.latency' = '2us'", "link.latency is given twice"},
           {"extends = 'pair'\n'devices.gpus' = 4", "without quotes"},
           {"extends = ['pair']", "found a list; expected one value"},
           {"extends = 'hgx-h100'\ndevices.gpus = 4", "has no gpu4"},
           {"devices.gpus = 1", "expected at least 2"},
           {"devices.gpus = 2000", "expected 0 to 1024"},
           {"devices = {gpus = 1000, cpus = 500}", "limit of 1024"},
           {"devices = {gpus = 8, nodes = 3}", "do not share 8 GPUs evenly"},
           {"devices.gpus = 1024\nwire = {from = 'gpu*', to = 'gpu*'}", "more than the limit"},
           {two, "the key 'to' is missing"},
           {two + "to = 'gpu0'", "gpu0 is joined to itself"},
           {two + "to = 'gpu1'\nlink = 2", "did you mean 'links'"},
           {two + "to = 'gpu1'\nlinks = 65", "gpu0 needs more than the limit of 64 ports"},
           {two + "to = 'gpu1'\nlinks = nan", "expected a number"},
           {two + "to = 'gpu1'\nrepeat = 2", "reaches gpu2"},
           {two + "to = 'gpu1'\nkind = 'c2c'", "expected a gpu and a cpu"},
           {two + "to = 'switch0.port512'", "expected port0-511"},
           {std::string(200, 'k') + " = 1", "limit of 128 characters"},
           {std::string(3 << 20, '\n'), "limit of 2 MiB"},
           {deep_key + " = 1", "nested deeper"},
           {deep_key + deep_key + " = 1", "longer than the limit"}}) {
    const std::string& file = text;
    EXPECT_THAT(refusal([&] { from_text(file); }), HasSubstr(message)) << text.substr(0, 100);
  }
}

TEST(PastedMatrix, OfEachPresetGivesTheSameMatrixBack) {
  for (const std::string& name : system_preset_names()) {
    if (name == "crossbar") continue;  // NV1 between all of eight GPUs reads as a direct mesh
    const System preset = load_system(name);
    const System pasted = from_text(format_smi_matrix(matrix_of(preset), "SYS"));
    EXPECT_EQ(matrix_of(pasted), matrix_of(preset)) << name;
    EXPECT_EQ(pasted.topology.count(DeviceKind::NvSwitch) > 0,
              preset.topology.count(DeviceKind::NvSwitch) > 0)
        << name;
  }
}

TEST(PastedMatrix, SaysWhatItAssumedAndKeepsADegradedGpu) {
  const std::string paste =
      "$ nvidia-smi topo -m\n\x1b[4mGPU0 GPU1 GPU2 GPU3 NIC0 CPU Affinity\x1b[0m\n"
      "\x1b[1;32mGPU0\x1b[0m  X    NV18 NV17 SYS  PIX 0-7\r\n"
      "| GPU1 | NV18 | X | NV17 | SYS | PIX | 0-7 |\n"
      "  GPU2\tNV17\tNV17\t X \tNODE\tSYS\t8-15\n"
      "GPU3  SYS  SYS  NODE X    SYS 8-15\n"
      "NIC0  PIX  PIX  SYS  SYS  X\n";
  const System system = from_text(paste);
  EXPECT_EQ(matrix_of(system), (NvlinkMatrix{{0, 18, 17, 0}, {18, 0, 17, 0}, {17, 17, 0, 0}, {0, 0, 0, 0}}));
  EXPECT_THAT(system.notes,
              ElementsAre(HasSubstr("generation 4"), HasSubstr("assumed NVSwitch"), HasSubstr("PCIe 5")));
  EXPECT_THAT(from_text(paste, {"link.generation=5"}).notes, Contains("took NVLink generation 5, as set"));
  EXPECT_THAT(from_text("GPU0 X NV4\rGPU1 NV4 X").notes, Contains(HasSubstr("assumed no switch")));
}

TEST(PastedMatrix, ThatIsBrokenIsRefusedWithItsLine) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"GPU0 X NV4\nGPU1 NV2 X", ":2: GPU1 has 2 NVLinks to GPU0, whose row says 4"},
           {"GPU0 GPU1 GPU2\nGPU0 X NV4 SYS\nGPU1 NV4 X SYS", ":3: the rows end at GPU1"},
           {"GPU0 X NV4 NV4\nGPU1 NV4 X NV4", ":1: found an NV# cell past GPU1"},
           {"GPU0 X NV4 NV4\nGPU2 NV4 NV4 X", ":2: found the row of GPU2; expected GPU1"},
           {"GPU0 X NV999\nGPU1 NV999 X", "expected NV1 to NV64"},
           {"GPU1 GPU0\nGPU0 NV4 X\nGPU1 X NV4", "with the columns in the order of the rows"},
           {"GPU0 X OK\nGPU1 OK X", "under GPU1"},
           {"GPU0 X\nGPU1 NV1 X", ":1: found 1 cells; expected 2"},
           {"GPU0 X 0-7", "expected at least 2"}}) {
    const std::string& paste = text;
    EXPECT_THAT(refusal([&] { from_text(paste); }), HasSubstr(message)) << text;
  }
}

}  // namespace
}  // namespace nvlsim
