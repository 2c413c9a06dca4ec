// The records of a Chakra file, decoded but not interpreted. Damage throws a protozero::exception.
#pragma once

#include <protozero/pbf_reader.hpp>

#include <optional>
#include <string_view>
#include <vector>

#include "nvlsim/data/trace/input.h"

namespace nvlsim::chakra {

struct NodeAttribute {
  std::string_view key;
  std::optional<std::int64_t> number;  // producers disagree on the type, so any will do
  std::string_view text;
  std::vector<std::int64_t> list;
};

/// Its views point into the input.
struct Record {
  std::int64_t id = 0;
  std::int64_t type = 0;
  std::int64_t duration_us = 0;
  std::string_view name;
  std::string_view inputs;
  std::vector<std::int64_t> control_deps;
  std::vector<std::int64_t> data_deps;
  std::vector<NodeAttribute> attributes;

  /// An empty one if there is none.
  const NodeAttribute& attribute(std::string_view key) const;
  std::optional<std::int64_t> number(std::string_view key) const { return attribute(key).number; }
  std::int64_t required(std::string_view key) const;
};

std::optional<protozero::pbf_reader> next_record(Input& input);

/// The first record is normally GlobalMetadata, but some generators leave that out.
bool is_node(protozero::pbf_reader message);
Record decode_node(protozero::pbf_reader message);
/// It has only attributes.
Record decode_metadata(protozero::pbf_reader message);

}  // namespace nvlsim::chakra
