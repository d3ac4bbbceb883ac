const std = @import("std");

pub fn build(b: *std.Build) void {
    const target = b.standardTargetOptions(.{});
    const optimize = b.standardOptimizeOption(.{});
    const kernbind = b.dependency("kernbind", .{ .target = target, .optimize = optimize });

    const quickstart = b.addExecutable(.{
        .name = "quickstart",
        .root_module = b.createModule(.{
            .root_source_file = b.path("src/main.zig"),
            .target = target,
            .optimize = optimize,
            .imports = &.{.{ .name = "kernbind", .module = kernbind.module("kernbind") }},
        }),
    });
    b.step("run", "Run the quickstart").dependOn(&b.addRunArtifact(quickstart).step);
}
