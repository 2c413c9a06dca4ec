// Every number and policy of the model, as plain values. parameter_table.cpp gives each its key, default,
// range, basis and meaning.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nvlsim/base/core/time.h"

namespace nvlsim {

/// Stands in a count or a time until the scenario derives it from the other parameters.
constexpr int kAuto = -1;

constexpr int kLargestBufferFlits = 1 << 20;

enum class FecCode : std::uint8_t { None, Ecc89, Rs544, Rs272 };
enum class LinkProtocol : std::uint8_t { NvLink, UaLink, Ethernet };
enum class Packing : std::uint8_t { None, Flits, Frames };
enum class FeedbackPath : std::uint8_t { Headers, Separate };
enum class RetryUnit : std::uint8_t { Packet, Codeword, Flits, Frames };
enum class RetryScheme : std::uint8_t { GoBackN, Selective };
enum class RetryTrigger : std::uint8_t { Timeout, Nack, Auto };
enum class BufferSharing : std::uint8_t { PerVc, Shared, Auto };
enum class Medium : std::uint8_t { Copper, Optical };
enum class LaneFailurePolicy : std::uint8_t { ReduceWidth, LinkDown };
enum class LinkFailurePolicy : std::uint8_t { Reroute, Abort };
enum class StartupPolicy : std::uint8_t { DropLink, DropGpu, DropSwitch, Abort };
enum class RepairPolicy : std::uint8_t { Restore, LeaveDown };
enum class AlarmAction : std::uint8_t { Report, Recover, LinkDown };
enum class StateSet : std::uint8_t { Classic, PhyManager };
enum class IdlePolicy : std::uint8_t { StayActive, SingleLane, Sleep };
enum class Queueing : std::uint8_t { Voq, Fifo };
enum class CrcCounting : std::uint8_t { EachFlit, Sequence };
enum class Overflow : std::uint8_t { Saturate, Wrap };
enum class OlderFields : std::uint8_t { NotSupported, Zero, Counted };
enum class ProfiledBytes : std::uint8_t { Data, Raw };
enum class PciePath : std::uint8_t { PeerToPeer, HostStaged };

struct TopologyParameters {
  int gpus;
  int links;
};

struct FecParameters {
  FecCode code;
  int interleave;
  Time latency;
};

struct FrameParameters {
  int overhead_bytes;
  int min_bytes;
  int max_bytes;
  int data_packets;
};

struct FramingParameters {
  int flit_bytes;
  int flit_overhead_bytes;
  int header_bytes;
  int response_bytes;
  int address_extension_bytes;
  int byte_enable_bytes;
  int pad_bytes;
  int max_payload_bytes;
  Packing packing;
  FrameParameters frame;
  FeedbackPath feedback;
  int control_bytes;
};

struct ReplayParameters {
  RetryUnit unit;
  RetryScheme scheme;
  RetryTrigger trigger;
  int depth_flits;
  int reorder_flits;
  Time timeout;
  int limit;
  Time ack_delay;
};

struct CreditParameters {
  int headers;
  int data_flits;
  BufferSharing sharing;
};

struct TrainingParameters {
  StateSet states;
  Time detect_time;
  Time detect_timeout;
  Time lock_time;
  Time lock_timeout;
  Time recovery_time;
  Time lock_loss_time;
  int retries;
  int recovery_limit;
  int rate_steps;
  int deskew_ui;
};

struct PowerParameters {
  IdlePolicy when_idle;
  Time idle_threshold;
  Time wake_time;
};

struct MonitorParameters {
  int errors;
  Time window;
  AlarmAction action;
};

struct LinkParameters {
  LinkProtocol protocol;
  int generation;
  int lanes;
  double lane_rate_gbps;
  double rated_gbps;
  double advertised_gbytes_per_s;
  bool pam4;
  bool precoding;
  Time latency;
  double length_m;
  Medium medium;
  int retimers;
  double ber;
  std::string error_process;
  std::int64_t crc_polynomial;
  LaneFailurePolicy on_lane_failure;
  FecParameters fec;
  FramingParameters framing;
  int virtual_channels;
  ReplayParameters replay;
  /// At a port, those of the far end: one of the next two.
  CreditParameters credits;
  CreditParameters gpu_credits;
  CreditParameters switch_credits;
  TrainingParameters training;
  PowerParameters power;
  MonitorParameters monitor;
};

struct ChannelParameters {
  double package_db;
  double copper_ns_per_m;
  Time retimer_latency;
  double module_db;
  Time module_latency;
  double fiber_db_per_km;
  double fiber_ns_per_m;
};

struct EnergyParameters {
  double lane_pj_per_bit;
  double loss_pj_per_bit_db;
  double fec_pj_per_bit;
  double module_pj_per_bit;
  double switch_pj_per_bit;
};

struct HeatParameters {
  Time time_constant;
  double coolant_c;
  double idle_rise_c;
  double load_rise_c;
  double margin_db;
  double spread_db;
  double db_per_c;
  double cable_db_per_m;
  double gap_db_per_mm;
  double gap_db_per_mm_c;
};

struct SharpParameters {
  int groups;
  int buffer_flits;
  double gflops;
};

struct SwitchParameters {
  Time latency;
  Queueing queueing;
  std::string arbiter;
  int iterations;
  Time arbitration_interval;
  double speedup;
  int output_buffer_flits;
  int request_weight;
  int response_weight;
  SharpParameters sharp;
};

struct GpuParameters {
  Time latency;
  Time entry_latency;
  std::string spray;
  int output_buffer_flits;
  int max_outstanding;
  Time request_timeout;
  int writes_per_response;
  bool posted_writes;
  int kernel_packet_bytes;
  bool kernel_byte_enables;
  int copy_packet_bytes;
  double copy_gbytes_per_s;
  Time copy_start_time;
};

/// What NCCL believes of the machine when it picks an algorithm and a protocol.
struct NcclPlanParameters {
  double link_gbytes_per_s;
  double ll_gbytes_per_s;
  double nvls_efficiency;
};

struct NcclParameters {
  Time launch_time;
  Time channel_skew_time;
  std::int64_t chunk_bytes;
  std::int64_t buffer_bytes;
  bool kernel_limits;
  Time call_time;
  Time peer_call_time;
  int channels;
  double channel_gbytes_per_s;
  double ll_channel_gbytes_per_s;
  Time simple_step_time;
  Time simple_fence_time;
  std::int64_t simple_slice_bytes;
  Time ll_step_time;
  Time ll128_step_time;
  double ll128_share;
  int nvls_channels;
  double nvls_gbytes_per_s;
  Time nvls_step_time;
  Time nvls_chunk_time;
  std::int64_t nvls_bytes_in_flight;
  double p2p_send_gbytes_per_s;
  double p2p_copy_gbytes_per_s;
  Time p2p_step_time;
  NcclPlanParameters plan;
};

struct InferenceParameters {
  Time launch_time;
  Time peer_time;
  Time fence_time;
  double read_gbytes_per_s;
  double multimem_gbytes_per_s;
  double memory_gbytes_per_s;
};

struct ExpertParameters {
  Time launch_time;
  double send_gbytes_per_s;
  double peer_gbytes_per_s;
  double sum_gbytes_per_s;
};

struct C2cParameters {
  double link_gbytes_per_s;
  Time latency;
};

struct PcieParameters {
  int generation;
  int lanes;
  int max_payload_bytes;
  int tlp_overhead_bytes;
  Time latency;
  PciePath path;
};

struct FabricParameters {
  std::string routing;
  LinkFailurePolicy on_link_failure;
  Time control_latency;
  Time detection_delay;
  StartupPolicy on_startup_failure;
  RepairPolicy on_repair;
  Time return_delay;
  int recovery_budget;
};

struct DrainParameters {
  std::string counter;
  double threshold;
};

struct JobParameters {
  Time checkpoint_interval;
  Time checkpoint_time;
  Time restart_time;
  Time repair_time;
  DrainParameters drain;
};

/// What the hardware's documents leave open about its counters.
struct CounterParameters {
  CrcCounting crc_counts;
  int gpu_error_bits;
  int switch_error_bits;
  Overflow error_overflow;
  int throughput_bits;
  OlderFields hopper_older_fields;
  ProfiledBytes profiled_bytes;
};

struct Parameters {
  TopologyParameters topology;
  LinkParameters link;
  Time trunk_latency;
  ChannelParameters channel;
  EnergyParameters energy;
  HeatParameters heat;
  SwitchParameters nvswitch;
  GpuParameters gpu;
  NcclParameters nccl;
  InferenceParameters inference;
  ExpertParameters experts;
  C2cParameters c2c;
  PcieParameters pcie;
  FabricParameters fabric;
  JobParameters job;
  CounterParameters counters;
  Time window;

  // These have no keys. They are derived along with every kAuto.
  /// By Port::link_class: `link` as a wire's own keys, the channel and the far end's buffers make it.
  std::vector<LinkParameters> links;
  /// On the fastest link, which sets the pace of the crossbars.
  double flit_ps;
};

}  // namespace nvlsim
