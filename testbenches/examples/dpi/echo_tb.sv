// Holds echo_link to the protocol with nvlsim's link partner, through errors and recoveries. With +bug, the
// partner names the rule that it breaks.
module echo_tb;
  import nvlsim_dpi_pkg::*;

  localparam int Cycles = 3_000_000;

  logic clock = 0, reset = 1, trained = 0, has_bug;
  logic [135:0] line_in = '0;
  // The partner reads a frame's length from its header.
  /* verilator lint_off UNUSEDSIGNAL */
  logic [135:0] line_out;
  int length;
  /* verilator lint_on UNUSEDSIGNAL */

  echo_link u_design (.*);

  chandle partner;
  int sent = 0, received = 0;

  task automatic exchange_packets(bit takes);
    shortint unsigned tag;
    int bytes;
    data_t data;
    if (nvlsim_partner_write(partner, 16'(sent), 32, 2048'({8{sent}}))) sent++;
    if (!takes) return;
    if (!nvlsim_partner_read(partner, tag, bytes, data)) return;
    if (tag != 16'(received) || bytes != 32 || data != 2048'({8{received}})) $fatal(1, "echo %0d is wrong", received);
    received++;
  endtask

  task automatic run_slot();
    bit sync, valid, header;
    flit_t flit;
    nvlsim_partner_transmit(partner, sync, valid, header, length, flit);
    line_in = {sync, valid, header, 5'(length), flit};
    #1 nvlsim_partner_receive(partner, line_out[135], line_out[134], line_out[133], line_out[127:0]);
    clock = 1;
    #1 clock = 0;
  endtask

  // The reference codes, each against a property of its own.
  task automatic try_codes();
    bit [5119:0] flits = {160{32'hC0DE_F00D}}, decoded;
    bit [5439:0] codeword;
    bit [143:0] words;
    longint unsigned scrambler = 0, descrambler = 0;
    flit_t flit = 128'hF117 << 25;
    if (nvlsim_crc(0, flit | 128'(nvlsim_crc(0, flit))) != 0) $fatal(1, "a sealed header leaves a remainder");
    nvlsim_scramble(scrambler, flit);
    nvlsim_scramble(descrambler, flit);
    if (scrambler != descrambler) $fatal(1, "the scramblers are out of step");
    nvlsim_ecc_encode(flit, words);
    if (nvlsim_ecc_decode(words ^ 144'd1 << 100, flit) != 1) $fatal(1, "the short code corrects nothing");
    if (flit != 128'hF117 << 25) $fatal(1, "the flit has changed");
    nvlsim_rs_encode(flits, codeword);
    if (nvlsim_rs_decode(codeword ^ 5440'd7 << 999, decoded) != 2) $fatal(1, "Reed-Solomon miscounts");
    if (decoded != flits || codeword[5439-:5120] != flits) $fatal(1, "the flits have changed");
  endtask

  initial begin
    try_codes();
    has_bug = $test$plusargs("bug") != 0;
    partner = nvlsim_partner_open("link.latency=10ns link.credits.headers=12 link.credits.data_flits=32", 1);
    if (partner == null) $fatal(1, "the settings were refused");
    nvlsim_partner_set_errors(partner, 0.002, 0.002);
    for (int cycle = 0; cycle < Cycles; cycle++) begin
      reset = cycle == 0;
      trained = cycle % 2000 >= 10;
      nvlsim_partner_set_up(partner, trained);
      exchange_packets(cycle % 5000 > 200);
      run_slot();
      if (nvlsim_partner_broken_rule(partner) != "") $fatal(1, "%s", nvlsim_partner_broken_rule(partner));
    end
    $display("%0d echoes, and no rule broken\n%s", received, nvlsim_partner_test_points(partner));
    nvlsim_partner_close(partner);
    $finish;
  end
endmodule
