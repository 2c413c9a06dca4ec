// Each makes a wire that is high when the solver has found what it is after. The harnesses assume nothing: they
// build legal inputs out of free ones, so no proof can hold for want of behaviour.
`define PROVE(name, promise) (* keep *) logic name; assign name = rst_ni && !(promise);
`define COVER(name, happens) (* keep *) logic name; assign name = rst_ni && (happens);

// Every register starts at zero, and the first cycle is in reset.
`define RESET logic rst_ni; always_ff @(posedge clk_i) rst_ni <= 1'b1;
