// Field numbers and enumerations of MLCommons Chakra's et_def.proto, as of version 0.0.4.
#pragma once

#include <array>
#include <cstdint>

#include "nvlsim/data/trace/capture.h"

namespace nvlsim::chakra {

constexpr std::uint32_t kVersionField = 1;  // of GlobalMetadata
constexpr std::uint32_t kMetadataAttributeField = 2;
constexpr std::uint32_t kValuesField = 1;  // of IOInfo, and of every list message

/// Whether a byte is the tag of a field that can come first in GlobalMetadata or in a Node.
constexpr bool begins_record(char byte) {
  return byte == 0x08 || byte == 0x0a || byte == 0x12 || byte == 0x18;
}

enum NodeField : std::uint32_t {
  Id = 1,
  Name = 2,
  TypeOfNode = 3,
  ControlDeps = 4,
  DataDeps = 5,
  DurationMicros = 7,
  Inputs = 8,
  Attribute = 10,
  ObsoleteAttribute = 11
};

enum AttributeField : std::uint32_t {
  Key = 1,
  Int32 = 7,
  Int64 = 9,
  Int64List = 10,
  Uint32 = 11,
  Uint64 = 13,
  Sint32 = 15,
  Sint64 = 17,
  Fixed32 = 19,
  Fixed64 = 21,
  Sfixed32 = 23,
  Sfixed64 = 25,
  Bool = 27,
  String = 29
};

enum NodeType : std::uint32_t {
  MetadataNode = 1,
  ComputeNode = 4,
  SendNode = 5,
  RecvNode = 6,
  CollectiveNode = 7
};

/// By CollectiveCommType. The last two are REDUCE_SCATTER_BLOCK and BARRIER.
constexpr std::array kCommTypes{Operation::AllReduce, Operation::Reduce,        Operation::AllGather,
                                Operation::Gather,    Operation::Scatter,       Operation::Broadcast,
                                Operation::AllToAll,  Operation::ReduceScatter, Operation::ReduceScatter,
                                Operation::AllReduce};
constexpr std::int64_t kBarrier = 9;

}  // namespace nvlsim::chakra
