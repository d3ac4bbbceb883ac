//! One source, compiled against three versions of the ledger's package, and run on its library.

const std = @import("std");
const support = @import("support.zig");

pub fn main(init: std.process.Init) !void {
    inline for (.{ @import("older"), @import("ledger"), @import("retyped") }) |api| {
        run(api, init) catch |err| try support.print(init.io, "{t} {s}\n", .{ err, api.lastError().?.message });
    }
}

fn run(comptime api: type, init: std.process.Init) !void {
    var s: support.Scope = .{ .arena = init.arena.allocator() };
    defer s.deinit();
    const snapshots = try s.value(api.echoSnapshots(&.{.{ .name = "a", .total = 1 }}));
    const shapes = try s.value(api.echoShapes(&.{&.{.{ .square = .{} }}}));
    const side = switch (shapes[0][0].?) {
        .square => |square| square.side,
        else => 0,
    };
    const described = try s.value(api.lambdaWith(.{ .from = 5 }));
    try support.print(init.io, "{s} {d} {s}\n", .{ snapshots[0].name, side, described[0..15] });
    _ = try (try s.keep(api.create("c"))).add(&.{1 << 40});
}
