#include "nvlsim/monitoring/telemetry/dcgm_fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "nvlsim/base/core/number_list.h"
#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

/// Names have {} for the lane or the bin.
struct FieldSpelling {
  int id;
  std::string_view in_dmon;
  std::string_view renamed;  // empty if the catalogue's name still holds
};

// As dcgm_fields.h and dcgm_fields.cpp of DCGM 4.6.0 have them.
constexpr auto kFieldSpellings = std::to_array<FieldSpelling>({
    {230, "XIDER", "DEV_XID_ERROR"},
    {409, "NFELT", "DEV_NVLINK_CRC_FLIT_ERROR_TOTAL"},
    {419, "NDELT", "DEV_NVLINK_CRC_DATA_ERROR_TOTAL"},
    {429, "NRELT", "DEV_NVLINK_REPLAY_ERROR_TOTAL"},
    {439, "NRCLT", "DEV_NVLINK_RECOVERY_ERROR_TOTAL"},
    {449, "NBWLT", "DEV_NVLINK_THROUGHPUT_TOTAL"},
    {497, "NLCRC", "DEV_NVLINK_CRC_ERROR_TOTAL"},
    {498, "NLREC", "DEV_NVLINK_RECOVERY_TOTAL"},
    {499, "NLREP", "DEV_NVLINK_REPLAY_TOTAL"},
    {589, "NLPLRTXC", "DEV_NVLINK_PPCNT_PLR_TX_CODE_TOTAL"},
    {590, "NLPLRTXRC", "DEV_NVLINK_PPCNT_PLR_TX_RETRY_CODE_TOTAL"},
    {591, "NLPLRTXRE", "DEV_NVLINK_PPCNT_PLR_TX_RETRY_EVENT_TOTAL"},
    {780, "SWLNKTX"},
    {781, "SWLNKRX"},
    {784, "SWLNKRP", "DEV_NVSWITCH_LINK_REPLAY_ERROR_TOTAL"},
    {785, "SWLNKRC", "DEV_NVSWITCH_LINK_RECOVERY_ERROR_TOTAL"},
    {786, "SWLNKFL", "DEV_NVSWITCH_LINK_FLIT_ERROR_TOTAL"},
    {787, "SWLNKCR", "DEV_NVSWITCH_LINK_CRC_ERROR_TOTAL"},
    {788, "SWLNKEC", "DEV_NVSWITCH_LINK_ECC_ERROR_TOTAL"},
    {789, "SWVCLL0"},
    {793, "SWVCLM0"},
    {797, "SWVCLH0"},
    {801, "SWVCLP0"},
    {805, "SWVCLC0", "DEV_NVSWITCH_LINK_LATENCY_SAMPLE_VC0_TOTAL"},
    {809, "SWLACR{}", "DEV_NVSWITCH_LINK_CRC_ERROR_L{}_TOTAL"},
    {856, "SEN00", "DEV_SXID_FATAL_ERROR"},
    {857, "SEN01", "DEV_SXID_NON_FATAL_ERROR"},
    {1011, "NVLTX"},
    {1012, "NVLRX"},
    {1200, "NLXMITP", "DEV_NVLINK_TX_PACKET_TOTAL"},
    {1201, "NLXMITB", "DEV_NVLINK_TX_BYTES_TOTAL"},
    {1202, "NLRCVP", "DEV_NVLINK_RX_PACKET_TOTAL"},
    {1203, "NLRCVB", "DEV_NVLINK_RX_BYTES_TOTAL"},
    {1204, "NLMALP", "DEV_NVLINK_RX_PACKET_MALFORMED_TOTAL"},
    {1205, "NLBUFO", "DEV_NVLINK_RX_PACKET_DROPPED_TOTAL"},
    {1206, "NLRCVE", "DEV_NVLINK_RX_ERROR_TOTAL"},
    {1207, "NLRCVRE", "DEV_NVLINK_RX_REMOTE_ERROR_TOTAL"},
    {1208, "NLRCVGE", "DEV_NVLINK_RX_GENERAL_ERROR_TOTAL"},
    {1209, "NLLLIE", "DEV_NVLINK_INTEGRITY_ERROR_TOTAL"},
    {1210, "NLXMITD"},
    {1211, "NLLRS", "DEV_NVLINK_RECOVERY_SUCCESSFUL_TOTAL"},
    {1212, "NLLRF", "DEV_NVLINK_RECOVERY_FAILED_TOTAL"},
    {1213, "NLLR", "DEV_NVLINK_RECOVERY_EVENT_TOTAL"},
    {1214, "NLSYME", "DEV_NVLINK_RX_SYMBOL_ERROR_TOTAL"},
    {1215, "NLSYMB", "DEV_NVLINK_SYMBOL_BER_RAW"},
    {1217, "NLEFB", "DEV_NVLINK_EFFECTIVE_BER_RAW"},
    {1219, "NLEFE", "DEV_NVLINK_EFFECTIVE_ERROR_TOTAL"},
    {1220, "NLEDECT", "DEV_NVLINK_ECC_ERROR_TOTAL"},
    {1404, "NVFECHST{}"},
});

/// The fields that DCGM 4.6.0 added for a link as an entity, whose labels say which it is.
struct LinkEntityField {
  CounterId id;
  std::string_view in_dmon;
  std::string_view name;
};
constexpr auto kLinkEntityFields = std::to_array<LinkEntityField>({
    {CounterId::CrcFlit, "NVLFCE", "DEV_NVLINK_CRC_FLIT_ERROR_PER_LINK_TOTAL"},
    {CounterId::CrcData, "NVLDCE", "DEV_NVLINK_CRC_DATA_ERROR_PER_LINK_TOTAL"},
    {CounterId::Replay, "NVLRPE", "DEV_NVLINK_REPLAY_ERROR_PER_LINK_TOTAL"},
    {CounterId::Recovery, "NVLRCE", "DEV_NVLINK_RECOVERY_ERROR_PER_LINK_TOTAL"},
});

constexpr int kLinksWithOwnFields = 18;

const FieldSpelling& spelling_of(int id) {
  static constexpr FieldSpelling kNone{};
  const auto* found = std::ranges::find(kFieldSpellings, id, &FieldSpelling::id);
  return found != kFieldSpellings.end() ? *found : kNone;
}

class FieldsByName {
 public:
  FieldsByName() {
    for (const CounterSlot slot : all_slots()) {
      const DcgmNames& names = counter(slot.id).dcgm;
      add_spellings(names.id, names.name, {slot, false});
      add_spellings(names.older_id, names.older_name, {slot, true});
      if (names.older_id != 0 && !names.other_ids.empty()) add_link_fields(slot);
    }
    for (const auto& [id, in_dmon, name] : kLinkEntityFields) {
      add(kDcgmPrefix, name, {{id}, true});
      add("", in_dmon, {{id}, true});
    }
  }

  std::optional<DcgmField> find(std::string_view name) const {
    const auto found = fields_.find(canonical(name));
    return found != fields_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  void add(std::string_view prefix, std::string_view name, const DcgmField& field) {
    if (!name.empty())
      fields_[canonical(std::string(prefix) + with_element(name, field.slot.element))] = field;
  }

  void add_spellings(int id, std::string_view name, const DcgmField& field) {
    add(kDcgmPrefix, name, field);
    add(kDcgmPrefix, spelling_of(id).renamed, field);
    add("", spelling_of(id).in_dmon, field);
  }

  /// Link 3 of ERROR_COUNT_TOTAL is ERROR_COUNT_L3, that of ERROR_TOTAL is ERROR_L3_TOTAL, and that of NRELT
  /// is NREL3.
  void add_link_fields(CounterSlot slot) {
    const DcgmNames& names = counter(slot.id).dcgm;
    const FieldSpelling& spelling = spelling_of(names.older_id);
    const auto stem = [](std::string_view name, std::string_view total) {
      return name.substr(0, name.rfind(total));
    };
    for (int link = 0; link < kLinksWithOwnFields; ++link) {
      const DcgmField field{slot, true, link};
      add(kDcgmPrefix, fmt::format("{}L{}", stem(names.older_name, "TOTAL"), link), field);
      add(kDcgmPrefix, fmt::format("{}L{}_TOTAL", stem(spelling.renamed, "TOTAL"), link), field);
      add("", fmt::format("{}{}", stem(spelling.in_dmon, "T"), link), field);
    }
  }

  std::map<std::string, DcgmField> fields_;
};

std::string spellings_text(const Counter& row, std::string_view prefix,
                           std::string_view FieldSpelling::*which) {
  std::vector<std::string> parts;
  for (const auto& [id, title] : {std::pair(row.dcgm.id, ""), {row.dcgm.older_id, "older "}}) {
    const std::string_view name = spelling_of(id).*which;
    if (!name.empty()) parts.push_back(fmt::format("{}{}{}", title, prefix, name));
  }
  return join(parts, "; ");
}

}  // namespace

std::optional<DcgmField> dcgm_field_named(std::string_view name) {
  static const FieldsByName fields;
  return fields.find(name);
}

std::optional<std::pair<DcgmField, std::string>> dcgm_field_numbered(int id) {
  for (const Counter& row : catalogue()) {
    const std::vector<int> others =
        numbers_in(row.dcgm.other_ids, kMaxEndpointPorts).value_or(std::vector<int>());
    const auto rank = static_cast<int>(std::ranges::find(others, id) - others.begin());
    const bool is_other = rank < std::ssize(others);
    if (id != 0 && (id == row.dcgm.older_id || (is_other && row.dcgm.older_id != 0))) {
      const std::string_view total = spelling_of(row.dcgm.older_id).in_dmon;
      if (!is_other) return {{{{row.id}, true}, std::string(total)}};
      return {{{{row.id}, true, rank}, fmt::format("{}{}", total.substr(0, total.size() - 1), rank)}};
    }
    const int element = is_other ? rank : 0;
    if (id != 0 && (id == row.dcgm.id || is_other))
      return {{{{row.id, element}, false}, with_element(spelling_of(row.dcgm.id).in_dmon, element)}};
  }
  return std::nullopt;
}

std::string renamed_fields_text(const Counter& row) {
  return spellings_text(row, kDcgmPrefix, &FieldSpelling::renamed);
}

std::string dmon_columns_text(const Counter& row) { return spellings_text(row, "", &FieldSpelling::in_dmon); }

}  // namespace nvlsim
