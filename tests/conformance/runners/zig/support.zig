const std = @import("std");

/// Lets go of many handles and results at once.
pub const Scope = struct {
    arena: std.mem.Allocator,
    held: std.ArrayList(struct { *const anyopaque, *const fn (*const anyopaque) void }) = .empty,

    pub fn keep(self: *Scope, result: anytype) !@typeInfo(@TypeOf(result)).error_union.payload {
        const given = try result;
        const T = @TypeOf(given);
        const place = try self.arena.create(T);
        place.* = given;
        try self.held.append(self.arena, .{ place, struct {
            fn deinit(erased: *const anyopaque) void {
                @as(*const T, @ptrCast(@alignCast(erased))).deinit();
            }
        }.deinit });
        return given;
    }

    /// What an `Owned` holds.
    pub fn value(self: *Scope, result: anytype) !@TypeOf((result catch unreachable).value) {
        return (try self.keep(result)).value;
    }

    pub fn deinit(self: *Scope) void {
        while (self.held.pop()) |each| each[1](each[0]);
    }
};

pub fn print(io: std.Io, comptime format: []const u8, arguments: anytype) !void {
    var stdout = std.Io.File.stdout().writerStreaming(io, &.{});
    try stdout.interface.print(format, arguments);
}

pub fn contains(text: []const u8, part: []const u8) bool {
    return std.mem.find(u8, text, part) != null;
}

/// Run each public function of `Tests`, then print how many handles are left.
pub fn runAll(comptime api: type, comptime Tests: type, init: std.process.Init) !void {
    errdefer if (api.lastError()) |failure| std.log.err("{s}", .{failure.message});
    inline for (@typeInfo(Tests).@"struct".decl_names) |name| {
        var scope: Scope = .{ .arena = init.arena.allocator() };
        defer scope.deinit();
        try @field(Tests, name)(&scope);
    }
    if (api.takeError()) |failure| failure.deinit();
    try print(init.io, "live {d}\n", .{try api.liveHandles()});
}
