//! Every program in one executable, so that each package is compiled once. `PROGRAM` picks one.

const std = @import("std");

const programs = .{
    .scenarios = @import("scenarios.zig"),
    .kernels = @import("kernels.zig"),
    .every_member = @import("every_member.zig"),
    .awkward = @import("awkward.zig"),
    .growth = @import("growth.zig"),
    .quickstart = @import("quickstart"),
    .manual = @import("manual"),
};

pub fn main(init: std.process.Init) !void {
    const chosen = init.environ_map.get("PROGRAM").?;
    inline for (@typeInfo(@TypeOf(programs)).@"struct".field_names) |name| {
        if (std.mem.eql(u8, chosen, name)) return @field(programs, name).main(init);
    }
    return error.NoSuchProgram;
}
