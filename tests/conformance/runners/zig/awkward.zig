const std = @import("std");
const api = @import("awkward");
const support = @import("support.zig");
const Scope = support.Scope;
const expectEqual = std.testing.expectEqual;
const expectEqualDeep = std.testing.expectEqualDeep;
const expectEqualStrings = std.testing.expectEqualStrings;

pub fn main(init: std.process.Init) !void {
    try support.runAll(api, Tests, init);
}

const leaf: api.Expression = .{ .unknown_ = .{} };

const Tests = struct {
    pub fn structsCrossByValue(s: *Scope) !void {
        const spilled = try s.value(api.spill(-1, "b", &.{ 3, 4 }, "d", 65535, "f", 0.5, true));
        try expectEqualStrings("-1 b (3, 4) d 65535 b'f' 0.5 True", spilled);
        const large = try s.value(api.inMemory("a", 2.5, &.{ 3, 4 }, leaf, .{5}, .{ .not_so = &.{ .inner = leaf } }, "g", -8));
        try expectEqualStrings("a 2.5 [3 4] Leaf() (5,) Not(inner=Leaf()) g -8", large);
    }

    pub fn zigsWordsAreNames(s: *Scope) !void {
        const given: api.Owned_ = .{ .@"error" = .@"error", .null = true };
        try expectEqualDeep(given, try s.value(api.fnWith(given, "", 0, 0, 0, .{ .@"test" = .u8 })));
        try expectEqualStrings("\x00\x1b\u{202e}\\ \"{s}\"", given.key);
        try expectEqual(api.type, given.type);
        try expectEqualDeep(&[_][]const f32{ &.{0.1}, &.{}, &.{ 1e30, 0 } }, api.u8);
        try std.testing.expect(api.load_ and std.math.signbit(api.u8[2][1]));
    }

    pub fn typesHoldThemselves(s: *Scope) !void {
        const node: api.Node = .{ .label = "a", .next = &.{ .label = "b" } };
        try expectEqualDeep(node, try s.value(api.ffi_(node)));
        const tree: api.Expression = .{ .pair = &.{ .left = .{ .not_so = &.{ .inner = leaf } }, .right = &leaf } };
        const echoed = (try api.bool(tree)).?;
        defer echoed.deinit();
        try expectEqualDeep(tree, echoed.value);
        try expectEqual(null, try api.self(null));
    }

    pub fn aNewerLibrarysVariantIsUnknown(s: *Scope) !void {
        try expectEqual(.unknown, std.meta.activeTag(try s.value(api.newer())));
    }

    pub fn aBareTypeParameterKeepsItsType(s: *Scope) !void {
        try expectEqualDeep(api.scalar(i16, 3), try s.value(api.first(@as(i16, 3), &.{}, null)));
        try expectEqualDeep(api.Value{ .integer = 3 }, try s.value(api.first(3, &.{.none}, .none)));
    }
};
