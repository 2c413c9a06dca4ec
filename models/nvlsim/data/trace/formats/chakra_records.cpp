#include "nvlsim/data/trace/formats/chakra_records.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/data/trace/formats/chakra_schema.h"

namespace nvlsim::chakra {
namespace {

using protozero::pbf_reader;
using protozero::tag_and_type;
using Wire = protozero::pbf_wire_type;

constexpr std::uint32_t varint(std::uint32_t field) { return tag_and_type(field, Wire::varint); }
constexpr std::uint32_t delimited(std::uint32_t field) { return tag_and_type(field, Wire::length_delimited); }

std::string_view text_of(pbf_reader& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

/// Repeated numbers come packed, or one to a field.
void append_numbers(pbf_reader& message, std::vector<std::int64_t>& numbers) {
  if (message.wire_type() == Wire::varint) return numbers.push_back(message.get_int64());
  for (const std::int64_t number : message.get_packed_int64()) numbers.push_back(number);
}

NodeAttribute decode_attribute(pbf_reader message) {
  NodeAttribute attribute;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(Key): attribute.key = text_of(message); break;
      case delimited(String): attribute.text = text_of(message); break;
      case varint(Int32):
      case varint(Int64):
      case varint(Uint32):
      case varint(Uint64):
      case varint(Bool): attribute.number = message.get_int64(); break;
      case varint(Sint32):
      case varint(Sint64): attribute.number = message.get_sint64(); break;
      case tag_and_type(Fixed32, Wire::fixed32): attribute.number = message.get_fixed32(); break;
      case tag_and_type(Sfixed32, Wire::fixed32): attribute.number = message.get_sfixed32(); break;
      case tag_and_type(Fixed64, Wire::fixed64):
      case tag_and_type(Sfixed64, Wire::fixed64): attribute.number = message.get_sfixed64(); break;
      case delimited(Int64List):
        for (pbf_reader list = message.get_message(); list.next(kValuesField, Wire::length_delimited);) {
          append_numbers(list, attribute.list);
        }
        break;
      default: message.skip();
    }
  }
  return attribute;
}

}  // namespace

const NodeAttribute& Record::attribute(std::string_view key) const {
  static const NodeAttribute absent;
  const auto found = std::ranges::find(attributes, key, &NodeAttribute::key);
  return found == attributes.end() ? absent : *found;
}

std::int64_t Record::required(std::string_view key) const {
  if (const auto found = number(key)) return *found;
  throw InputError("it has no attribute {} with a whole number", key);
}

std::optional<pbf_reader> next_record(Input& input) {
  const std::string_view prefix = input.peek(protozero::max_varint_length);
  if (prefix.empty()) return std::nullopt;
  const char* body = prefix.data();
  const std::uint64_t length = protozero::decode_varint(&body, prefix.data() + prefix.size());
  input.skip(body - prefix.data());
  const std::string_view bytes = input.peek(length);
  if (bytes.size() < length) throw protozero::end_of_buffer_exception();
  input.skip(length);
  return pbf_reader(bytes.data(), length);
}

bool is_node(pbf_reader message) {
  while (message.next()) {
    if (message.tag() == TypeOfNode || message.tag_and_type() == varint(Id)) return true;
    message.skip();
  }
  return false;
}

Record decode_node(pbf_reader message) {
  Record node;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint(Id): node.id = message.get_int64(); break;
      case delimited(Name): node.name = text_of(message); break;
      case varint(TypeOfNode): node.type = message.get_int64(); break;
      case varint(DurationMicros): node.duration_us = message.get_int64(); break;
      case varint(ControlDeps):
      case delimited(ControlDeps): append_numbers(message, node.control_deps); break;
      case varint(DataDeps):
      case delimited(DataDeps): append_numbers(message, node.data_deps); break;
      case delimited(Attribute): node.attributes.push_back(decode_attribute(message.get_message())); break;
      case delimited(Inputs):
        if (pbf_reader io = message.get_message(); io.next(kValuesField, Wire::length_delimited)) {
          node.inputs = text_of(io);
        }
        break;
      case delimited(ObsoleteAttribute):
        throw InputError(
            "it has Chakra's layout of before October 2023; convert it again with a current Chakra");
      default: message.skip();
    }
  }
  return node;
}

Record decode_metadata(pbf_reader message) {
  Record record;
  while (message.next(kMetadataAttributeField, Wire::length_delimited))
    record.attributes.push_back(decode_attribute(message.get_message()));
  return record;
}

}  // namespace nvlsim::chakra
