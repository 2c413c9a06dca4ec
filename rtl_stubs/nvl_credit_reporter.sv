// The receiver's running totals of freed buffers, which of them the far end has yet to hear, and when they
// or an ACK have waited long enough to take a flit of their own. Twins: Feedback and CreditReporter.
`include "nvl_assert.svh"

module nvl_credit_reporter (
    input  logic             clk_i,
    input  logic             rst_ni,
    input  nvl_pkg::time_t   now_i,
    input  nvl_pkg::time_t   patience_i,
    input  logic             free_i,        // a packet has left the receive buffer
    input  logic [1:0]       free_vc_i,
    input  nvl_pkg::length_t free_flits_i,
    input  logic             accepted_i,    // the ACK has moved
    input  logic             repeat_i,      // the far end may have missed anything
    output nvl_pkg::time_t   due_o,
    // What the next header would carry in its two places:
    output logic [2*3-1:0]   pools_o,
    output logic [2*13-1:0]  freed_o,
    input  logic [1:0]       report_i       // the places that go out
);
  localparam int Pools = nvl_pkg::Pools;

  logic [Pools*13-1:0] freed_q;
  logic [Pools-1:0] news_q, news_after_first, news_left, fresh_news;
  logic [2:0] next_q, first, second;
  logic waiting_q, still_waiting;
  nvl_pkg::time_t due_q;

  // Pools with news go first, in turn; otherwise an old total is repeated.
  nvl_first_from #(.N(Pools)) u_first (
      .requests_i(news_q != '0 ? news_q : {Pools{1'b1}}),
      .from_i(next_q),
      .index_o(first)
  );
  assign news_after_first = news_q & ~(Pools'(1) << first);
  nvl_first_from #(.N(Pools)) u_second (
      .requests_i(news_after_first != '0 ? news_after_first : {Pools{1'b1}}),
      .from_i(first + 3'd1),
      .index_o(second)
  );

  assign pools_o = {second, first};
  assign freed_o = {freed_q[second*13+:13], freed_q[first*13+:13]};
  assign due_o = waiting_q ? due_q : nvl_pkg::Never;

  assign news_left = report_i[1] ? news_after_first & ~(Pools'(1) << second)
                   : report_i[0] ? news_after_first : news_q;
  assign fresh_news = {Pools{repeat_i}} | Pools'({free_i && free_flits_i != '0, free_i}) << 2 * free_vc_i;
  assign still_waiting = report_i[0] ? news_left != '0 : waiting_q;

  always_ff @(posedge clk_i) begin
    news_q <= news_left | fresh_news;
    waiting_q <= still_waiting || fresh_news != '0 || accepted_i;
    if (!still_waiting) due_q <= now_i + patience_i;
    if (report_i[0]) next_q <= (report_i[1] ? second : first) + 3'd1;
    for (int vc = 0; vc < nvl_pkg::Vcs; vc++) begin
      if (free_i && free_vc_i == 2'(vc)) begin
        freed_q[2*vc*13+:13] <= freed_q[2*vc*13+:13] + 13'd1;
        freed_q[(2*vc+1)*13+:13] <= freed_q[(2*vc+1)*13+:13] + 13'(free_flits_i);
      end
    end
    if (!rst_ni) begin
      {freed_q, news_q, waiting_q} <= '0;
      next_q <= 3'd1;
    end
  end

  `NVL_ASSERT(NewsIsNeverForgotten_A, news_q != '0 |-> due_o != nvl_pkg::Never)
  `NVL_ASSERT(SecondPlaceFollowsFirst_A, report_i[1] |-> report_i[0])
endmodule
