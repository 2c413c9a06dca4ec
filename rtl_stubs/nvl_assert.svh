// A named promise that is checked at every clock edge outside reset. Yosys and Icarus cannot read these.
`ifndef NVL_ASSERT
`ifdef SYNTHESIS
`define NVL_ASSERT(name, promise)
`elsif __ICARUS__
`define NVL_ASSERT(name, promise)
`else
`define NVL_ASSERT(name, promise) name: assert property (@(posedge clk_i) disable iff (!rst_ni) promise);
`endif
`endif
