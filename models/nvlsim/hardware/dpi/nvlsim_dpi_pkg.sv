// nvlsim as a golden reference in a SystemVerilog bench. Link with libnvlsim_dpi.so; docs/dpi.md is the manual.
// Everything is sent from its highest bit down.
package nvlsim_dpi_pkg;
  typedef bit [127:0] flit_t;
  typedef bit [2047:0] data_t;  // byte n is [8*n +: 8]

  // The remainder once the flit is appended. A header's CRC is this over the body before it and the header
  // with its lowest 25 bits zero.
  import "DPI-C" pure function int unsigned nvlsim_crc(int unsigned remainder, flit_t flit);

  // Start each stream with a state of 0. It descrambles too.
  import "DPI-C" function void nvlsim_scramble(inout longint unsigned state, inout flit_t flit);

  // RS(544,514) over 40 flits. Decoding gives the symbols that it corrected, or -1 if it gave up.
  import "DPI-C" function void nvlsim_rs_encode(input bit [5119:0] flits, output bit [5439:0] codeword);
  import "DPI-C" function int nvlsim_rs_decode(input bit [5439:0] codeword, output bit [5119:0] flits);

  // Generation 4's code: a flit on one lane makes two words of 72 bits. Decoding gives the bits that it
  // corrected, or -1.
  import "DPI-C" function void nvlsim_ecc_encode(input flit_t flit, output bit [143:0] words);
  import "DPI-C" function int nvlsim_ecc_decode(input bit [143:0] words, output flit_t flit);

  // The far end of a trained link. `settings` are as for --set, with blanks between them. Null, with the
  // reason on standard error, if they are refused.
  import "DPI-C" function chandle nvlsim_partner_open(string settings, int unsigned seed);
  import "DPI-C" function void nvlsim_partner_close(chandle partner);

  // Queues a posted write of 32 to 256 bytes, in steps of 32. Gives 0 if the queue is full or the size is not
  // one of those.
  import "DPI-C" function bit nvlsim_partner_write(chandle partner, shortint unsigned tag, int bytes, data_t data);
  // Takes the oldest packet that it has accepted, which frees its credits. Gives 0 if there is none.
  import "DPI-C" function bit nvlsim_partner_read(
      input chandle partner, output shortint unsigned tag, output int bytes, output data_t data);

  // Once for each flit slot, which moves its time on. A slot without a sync or a valid flit is idle.
  import "DPI-C" function void nvlsim_partner_transmit(
      input chandle partner, output bit sync, output bit valid, output bit header, output int length, output flit_t flit);
  // What your design sends in that slot, likewise.
  import "DPI-C" function void nvlsim_partner_receive(chandle partner, bit sync, bit valid, bit header, flit_t flit);

  // The chance that a flit has a wrong bit, on its way to your design and on its way from it.
  import "DPI-C" function void nvlsim_partner_set_errors(chandle partner, real to_design, real from_design);
  // For a recovery, take it down together with your design, for longer than the wires' delay.
  import "DPI-C" function void nvlsim_partner_set_up(chandle partner, bit up);

  // The first rule that your design has broken, as "name: what happened"; empty if none.
  import "DPI-C" function string nvlsim_partner_broken_rule(chandle partner);
  // A line for each test point, with how often it was reached or MISSED.
  import "DPI-C" function string nvlsim_partner_test_points(chandle partner);
endpackage
