// A design of your own around the core: its own port names, an active-low reset, a lamp.
`timescale 1ns/1ps

module wrapper (
    input         aclk,
    input         aresetn,
    input  [31:0] host_awaddr,
    input         host_awvalid,
    output        host_awready,
    input  [31:0] host_wdata,
    input  [3:0]  host_wstrb,
    input         host_wvalid,
    output        host_wready,
    output [1:0]  host_bresp,
    output        host_bvalid,
    input         host_bready,
    input  [31:0] host_araddr,
    input         host_arvalid,
    output        host_arready,
    output [31:0] host_rdata,
    output [1:0]  host_rresp,
    output        host_rvalid,
    input         host_rready,
    output        healthy
);

wire fault;
assign healthy = !fault;

plant_core #(.IMAGE("core/")) plant (
    .clk(aclk),
    .rst(!aresetn),
    .s_axil_awaddr(host_awaddr[18:0]),
    .s_axil_awvalid(host_awvalid),
    .s_axil_awready(host_awready),
    .s_axil_wdata(host_wdata),
    .s_axil_wstrb(host_wstrb),
    .s_axil_wvalid(host_wvalid),
    .s_axil_wready(host_wready),
    .s_axil_bresp(host_bresp),
    .s_axil_bvalid(host_bvalid),
    .s_axil_bready(host_bready),
    .s_axil_araddr(host_araddr[18:0]),
    .s_axil_arvalid(host_arvalid),
    .s_axil_arready(host_arready),
    .s_axil_rdata(host_rdata),
    .s_axil_rresp(host_rresp),
    .s_axil_rvalid(host_rvalid),
    .s_axil_rready(host_rready),
    .busy(),
    .fault(fault)
);

endmodule
