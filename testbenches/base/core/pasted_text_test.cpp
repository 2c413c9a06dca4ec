#include "nvlsim/base/core/pasted_text.h"

#include <gmock/gmock.h>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/toml_file.h"
#include "support/refusal.h"

namespace nvlsim {
namespace {

using namespace std::string_literals;

std::string utf16_bytes(std::u16string_view text, bool is_big_endian = false) {
  std::string bytes;
  for (const char16_t unit : u"\ufeff"s + std::u16string(text)) {
    bytes += static_cast<char>(is_big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(is_big_endian ? unit : unit >> 8);
  }
  return bytes;
}

std::string decoded_in_pieces(std::string_view bytes, std::size_t piece) {
  const ByteSource source = as_utf8([&](char* buffer, std::size_t capacity) {
    const std::size_t count = bytes.copy(buffer, std::min(piece, capacity));
    bytes.remove_prefix(count);
    return count;
  });
  std::string text;
  std::string block(piece, '\0');
  while (const std::size_t count = source(block.data(), piece)) text.append(block, 0, count);
  return text;
}

TEST(Encodings, AMarkSaysHowToDecodeAndAllElsePassesUnchanged) {
  const std::string binary = "a\0b\0\xff\x80"s;
  const std::string line(100'000, 'x');
  const std::vector<std::pair<std::string, std::string>> cases{
      {utf16_bytes(u"5 µs\r\n\U0001F600"), "5 µs\r\n\U0001F600"},
      {utf16_bytes(u"5 µs", true), "5 µs"},
      {utf16_bytes(std::u16string(line.size(), 'x')), line},
      {"\ufeffop", "op"},
      {"\ufeff" + line, line},
      {binary, binary},
      {"a", "a"},
      {"", ""}};
  for (const auto& [bytes, text] : cases) {
    EXPECT_EQ(as_utf8(bytes), text);
    for (const std::size_t piece : {1, 3, 70'000}) EXPECT_EQ(decoded_in_pieces(bytes, piece), text);
  }
  EXPECT_THAT(test::refusal([] { as_utf8(utf16_bytes(u"a\xdc00z")); }),
              testing::HasSubstr("save it as UTF-8"));
}

TEST(Encodings, WhatIsAppendedInAnotherEncodingIsNoText) {
  std::vector<bool> is_text;
  for_each_pasted_line("Link 0: 25 GB/s\n" + utf16_bytes(u"Xid 79"),
                       [&](const PastedLine& line, std::int64_t) { is_text.push_back(line.is_text()); });
  EXPECT_THAT(is_text, testing::ElementsAre(true, false));
}

TEST(Markup, GoesAndLeavesEachLineInItsPlace) {
  EXPECT_EQ(without_markup("```csv\r\nop,size\r\na,1\u00a0M\r\n```\r\n"), "\nop,size\na,1 M\n\n");
  EXPECT_EQ(without_markup("~~~\n\x1b[4mGPU0\x1b[0m\n> ```\n```GPU 0: A100\nLink 0: 25 GB/s```"),
            "\nGPU0\n\nGPU 0: A100\nLink 0: 25 GB/s");
}

TEST(Markup, TomlReadsAsWithoutIt) {
  const std::string file = utf16_bytes(u"```toml\r\n\u00a0\u00a0at\u00a0= \"5 µs\"\r\n```\r\n");
  const TomlValue toml = parse_toml(file, "faults.toml");
  EXPECT_EQ(toml.at("at").text(), "5 µs");
  EXPECT_EQ(toml.at("at").line(), "faults.toml:2");
}

constexpr auto kToolLines = std::to_array<std::string_view>({
    "GPU 0: NVIDIA B200 (UUID: GPU-0)",
    "\t Link 3: 25 GB/s",
    "Link 3: CRC Errors: 7",
    "\tGPU0\tGPU1",
    "GPU0: 3",
    "  NIC0: mlx5_0",
    "GPU-11112220-aaaa-bbbb-cccc-000000000000: ok",
    "GPUs:",
    "    gpuId 0:",
    "NVRM: Xid (PCI:0000:91:00): 79, GPU has fallen off the bus.",
    "nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal",
    "error: no such device",
    "0000:05:00.0: link down",
    "host0:18227:18227 [1] NCCL INFO cudaDriverVersion 12080",
    "     1048576        262144     float     sum      -1    26.14",
    "[INFO] [tid 12] started",
    "[[fault]]",
    "",
});

TEST(Prefixes, GoInAnyStackAndTakeNoLabelWithThem) {
  const std::vector<std::string> prefixes{"",
                                          "0: ",
                                          " 12: ",
                                          "[1,0]<stdout>:",
                                          "[prterun-node-77@1,3]<stderr>:",
                                          "[rank3]:",
                                          "[default0]:",
                                          "[7] ",
                                          "> ",
                                          "2026-04-02T07:30:02.123456Z ",
                                          "2026-04-02T07:30:02.1+02:00 stdout F ",
                                          "[2026-04-02 07:30:02,123] ",
                                          "[Thu Apr  2 07:30:02 2026] ",
                                          "Thu Apr  2 07:30:02 2026<stdout>:",
                                          "Apr 02 07:30:02 ",
                                          "07:30:02 "};
  for (const std::string host : {"", "node01: ", "gpu1: ", "DGX-A100-3.example.org: ", "192.0.2.1: ",
                                 "(Worker pid=615, ip=192.0.2.1) ", "Apr  2 07:30:02 dgx check.sh[88]: "}) {
    for (const std::string& before : prefixes) {
      for (const std::string& after : prefixes) {
        for (const std::string_view text : kToolLines) {
          const std::string prefix = fmt::format("{}{}{}", before, host, after);
          const std::string typed = prefix + std::string(text);
          const PastedLine line = split_prefix(typed);
          ASSERT_EQ(line.text, text) << typed;
          ASSERT_EQ(line.prefix, prefix);
        }
      }
    }
  }
}

TEST(Prefixes, SayWhoPrintedTheLineAndWhen) {
  const PastedLine launched = split_prefix("node01: [1,5]<stdout>:2026-04-02 07:30:02 text");
  EXPECT_EQ(launched.host, "node01");
  EXPECT_EQ(launched.rank, "5");
  EXPECT_EQ(launched.time, "2026-04-02 07:30:02");

  const PastedLine logged = split_prefix("Apr 02 07:30:02 dgx kernel: [  812.500100] eth0: link up");
  EXPECT_EQ(logged.host, "dgx");
  EXPECT_EQ(logged.program, "kernel");
  EXPECT_EQ(logged.uptime, "812.500100");
  EXPECT_EQ(logged.text, "eth0: link up");
}

TEST(Prefixes, AHostWithoutADigitIsKnownByLeadingLineAfterLine) {
  EXPECT_EQ(without_prefixes("dgx: GPU 0: A100\ndgx: \t Link 0: 25 GB/s\ndgx:\nstatus: failed"),
            "GPU 0: A100\n\t Link 0: 25 GB/s\n\nstatus: failed");
  for (const std::string_view labelled : {"NVRM: a\nNVRM: b\nNVRM: c", "error: a\nerror: b\nerror: c"})
    EXPECT_EQ(without_prefixes(labelled), labelled);
}

}  // namespace
}  // namespace nvlsim
