#include "base/lists.h"
#include "support/kernel_tools.h"
#include "support/property.h"
#include "warp/arithmetic.h"

namespace cuvet::test {
namespace {

// Loads word %r0 of the shared array.
const std::string load_word = "mad.lo.u32 %r8, %r0, 4, %s; ld.shared.u32 %r7, [%r8];";

warp::KernelProfile run_warp(const std::string& body, const std::string& before = "") {
  return profile_ptx(ptx_around(body, before), "k", {Dim3{32}});
}

// "32/1" for each access, or why it is undecided.
Strings costs(const std::string& body, const std::string& before = "") {
  return map_to(run_warp(body, before).accesses, [](const warp::AccessProfile& access) {
    return access.is_decided() ? fmt::format("{}/{}", access.actual, access.ideal)
                               : access.undecided;
  });
}

TEST(Warp, IntegerInstructionsFollowTheIsa) {
  const std::pair<std::string, int64_t> cases[] = {
      {"mul.hi.u32 %r1, 0xAAAAAAAB, 10;", 6},
      {"mul.hi.s32 %r1, -2, 0x40000001;", -1},
      {"mul.wide.u16 %r1, 0xffff, 2;", 0x1fffe},
      {"mad.wide.s32 %d1, -3, 4, 0x100000000; shr.u64 %d1, %d1, 4; cvt.u32.u64 %r1, %d1;",
       0x0fffffff},
      {"div.s32 %r1, -7, 2;", -3},
      {"div.u32 %r1, -8, 2;", 0x7ffffffc},
      {"rem.s32 %r1, -7, 4;", -3},
      {"shr.s32 %r1, -64, 40;", -1},
      {"shr.u32 %r1, -64, 28;", 15},
      {"shl.b32 %r1, 1, 32;", 0},
      {"min.u32 %r1, -1, 5;", 5},
      {"max.s32 %r1, -1, -5;", -1},
      {"abs.s32 %r1, -9;", 9},
      {"bfe.s32 %r1, 0xf0, 4, 4;", -1},
      {"bfe.u32 %r1, 0xabcd, 4, 8;", 0xbc},
      {"bfi.b32 %r1, 0xff, 0x1001, 4, 4;", 0x10f1},
      {"prmt.b32 %r1, 0x03020100, 0x87060504, 0xf540;", 0xff050400},
      {"lop3.b32 %r1, 0xf0, 0xcc, 0xaa, 0x6a;", 0x6a},
      {"shf.l.wrap.b32 %r1, 0x80000000, 1, 33;", 3},
      {"shf.r.clamp.b32 %r1, 1, 7, 40;", 7},
      {"popc.b32 %r1, -1;", 32},
      {"clz.b32 %r1, 0x100;", 23},
      {"bfind.s32 %r1, -1;", -1},
      {"brev.b32 %r1, 1;", 0x80000000},
      {"cvt.s32.s8 %r1, 0x180;", -128},
      {"cvt.u16.u32 %h1, 0x18000; cvt.u32.u16 %r1, %h1;", 0x8000},
      {"mov.b64 %d1, {5, 7}; mov.b64 {_, %r1}, %d1;", 7},
      {"setp.lo.u32 %p1|%p2, -1, 1; selp.b32 %r1, 1, 2, %p2;", 1},
      {"setp.eq.u32 %p1, 0, 0; setp.lt.and.s32 %p2, -1, 1, !%p1; selp.b32 %r1, 1, 2, %p2;", 2},
      {"shfl.sync.idx.b32 %r1, %t, 9, 31, -1;", 9},
      {"shfl.sync.bfly.b32 %r1, %t, 5, 31, -1; xor.b32 %r1, %r1, %t;", 5},
      {"shfl.sync.down.b32 %r1|%p1, %t, 1, 0x181f, -1; vote.sync.ballot.b32 %r1, %p1, -1;",
       0x7f7f7f7f},
      {"shfl.sync.up.b32 %r1|%p1, %t, 2, 0, -1; vote.sync.ballot.b32 %r1, !%p1, -1;", 3},
      {"elect.sync _|%p1, -1; vote.sync.ballot.b32 %r1, %p1, -1;", 1},
      {"popc.b32 %r1, %lanemask_le; sub.u32 %r1, %r1, %laneid;", 1},
      {"shl.b32 %r1, %n, 4; add.u32 %r1, %r1, 37; and.b32 %r1, %r1, 15;", 5},
  };
  for (const auto& [code, expected] : cases) {
    const auto branch =
        run_warp(fmt::format("{} setp.eq.u32 %p0, %r1, {}; @%p0 bra end; end:", code, expected))
            .branches.at(0);
    EXPECT_EQ(branch.taken_lanes, 32) << code;
  }
}

// Whatever an unknown really is, values with one symbol differ by their offsets, and their unknown
// part has the alignment that it claims.
TEST(Warp, SymbolsNeverClaimTooMuch) {
  for_all(1500, [](Dice& dice) {
    struct Both {
      warp::Value symbolic;
      warp::Value real;
    };
    const uint32_t zeros = dice.between(0, 6);
    const Both unknown{warp::Value::unknown(1, warp::origin::parameter(0), zeros),
                       {uint64_t(dice.between(0, 1000)) << zeros}};
    const auto number = [](uint64_t value) { return Both{{value}, {value}}; };
    const auto apply = [](const std::string& name, const Both& a, const Both& b) {
      const warp::Opcode opcode = warp::decode(name + ".s64");
      return Both{evaluate(opcode, {a.symbolic, b.symbolic}, 2),
                  evaluate(opcode, {a.real, b.real}, 2)};
    };
    std::array lanes{apply("add", unknown, number(dice.between(0, 31))),
                     apply("add", unknown, number(dice.between(0, 31)))};
    for (int step = dice.between(1, 4); step > 0; --step) {
      const auto name =
          dice.pick<std::string>({"add", "mul.lo", "shl", "shr", "and", "or", "xor", "div", "rem"});
      const bool shifts = name.starts_with("sh");
      const Both other = !shifts && name != "div" && name != "rem" && dice.flip()
                             ? unknown
                             : number(dice.between(1, shifts ? 6 : 63));
      for (Both& lane : lanes) lane = apply(name, lane, other);
    }
    const auto rest =
        map_to(lanes, [](const Both& lane) { return lane.real.offset - lane.symbolic.offset; });
    require((rest[0] & warp::low_bits(lanes[0].symbolic.zeros)) == 0, "the alignment holds");
    require(lanes[0].symbolic.symbol != lanes[1].symbolic.symbol || rest[0] == rest[1],
            "one symbol is one amount");
  });
}

TEST(Warp, AnUnknownBaseLeavesThePatternDecided) {
  EXPECT_THAT(costs("mad.lo.u32 %r0, %t, 8, %n;" + load_word), ElementsAre("8/1"));
  EXPECT_THAT(costs("add.u32 %r0, %t, %n; and.b32 %r0, %r0, 1023;" + load_word),
              ElementsAre("1/1"));
  EXPECT_THAT(costs("ld.global.u32 %r1, [%out]; mad.lo.u32 %r0, %t, 2, %r1;" + load_word),
              ElementsAre("1/1", "2/1"));
  EXPECT_THAT(costs("mul.wide.u32 %d1, %t, 4; add.u64 %d1, %out, %d1; st.global.u32 [%d1+4], 0;"),
              ElementsAre("5/4"));
}

TEST(Warp, AnUnknownStrideIsNotGuessed) {
  const std::string own_word =
      "mul.wide.u32 %d1, %t, 4; add.u64 %d1, %out, %d1; ld.global.u32 %r1, [%d1];";
  EXPECT_THAT(costs("mul.lo.u32 %r0, %t, %n;" + load_word),
              ElementsAre("the address depends on parameter 1"));
  EXPECT_THAT(costs(own_word + "and.b32 %r0, %r1, 255;" + load_word),
              ElementsAre("4/4", "the address depends on loaded data"));
  // Each lane keeps to its own bank, whatever the data.
  EXPECT_THAT(costs(own_word + "shl.b32 %r0, %r1, 5; add.u32 %r0, %r0, %t;" + load_word),
              ElementsAre("4/4", "1/1"));
}

TEST(Warp, AnUnknownInstructionStopsNothing) {
  EXPECT_THAT(costs("warble.sync.b32 {%r0, %r1}, [%out, {%t}], 1.5e-3, (1 << 4);" + load_word +
                    "shl.b32 %r0, %t, 1;" + load_word),
              ElementsAre(HasSubstr("not modelled"), "2/1"));
}

TEST(Warp, LanesDivergeAndReconverge) {
  const std::string body = "shl.b32 %r0, %t, 5; setp.lt.u32 %p0, %t, 4; @%p0 bra few;" + load_word +
                           "join:" + load_word + "ret; few:" + load_word + "bra join;";
  EXPECT_THAT(costs(body), ElementsAre("28/1", "32/1", "4/1"));
  const auto branch = run_warp(body).branches.at(0);
  EXPECT_EQ(std::tuple(branch.active_lanes, branch.taken_lanes, branch.divergent),
            std::tuple(32, 4, 1));
}

TEST(Warp, LanesLeaveALoopOneByOneAndWaitAfterIt) {
  const auto profile = run_warp(
      "mov.u32 %r1, 0; again: add.u32 %r1, %r1, 1; setp.le.u32 %p0, %r1, %t;"
      "@%p0 bra again; shl.b32 %r0, %r1, 2;" +
      load_word);
  EXPECT_EQ(profile.branches.at(0).executions, 32);
  EXPECT_EQ(profile.accesses.at(0).executions, 1);
  EXPECT_EQ(profile.accesses.at(0).actual, 4);
}

TEST(Warp, FollowsJumpTables) {
  EXPECT_THAT(costs("and.b32 %r1, %t, 1; shl.b32 %r0, %t, 5; table: .branchtargets even, odd;"
                    "brx.idx %r1, table; even:" +
                    load_word + "odd:" + load_word),
              ElementsAre("16/1", "32/1"));
}

TEST(Warp, BothSidesOfAnUnknownBranchRun) {
  const auto either = [](const std::string& other) {
    return costs("shl.b32 %r0, %t, 1; setp.eq.u32 %p0, %n, 0; @%p0 bra join;" + other +
                 "join:" + load_word);
  };
  EXPECT_THAT(either("add.u32 %r0, %r0, 64;"), ElementsAre("2/1"));
  EXPECT_THAT(either("mov.u32 %r0, %t;"), ElementsAre("the address depends on parameter 1"));
}

TEST(Warp, AConflictAmongLanesThatMayBeIdleIsNotClaimed) {
  const auto under = [](const std::string& test, int stride) {
    return costs(fmt::format("mul.lo.u32 %r0, %t, {}; {} @!%p0 bra join; {} join: {}", stride, test,
                             load_word, load_word));
  };
  const std::string on_data = "ld.local.u32 %r1, [%out]; setp.gt.s32 %p0, %r1, 0;";
  EXPECT_THAT(under(on_data, 32), ElementsAre("the active lanes depend on loaded data", "32/1"));
  EXPECT_THAT(under(on_data, 1), ElementsAre("1/1", "1/1"));
  EXPECT_THAT(under("setp.eq.u32 %p0, %t, %n;", 32), ElementsAre(HasSubstr("parameter 1"), "32/1"));
  EXPECT_THAT(under("and.b32 %r1, %n, 3; setp.lt.u32 %p0, %t, %r1;", 32),
              ElementsAre(HasSubstr("active"), "32/1"));
  EXPECT_THAT(under("setp.lt.u32 %p0, %t, %n;", 32), ElementsAre("32/1", "32/1"));
}

TEST(Warp, WhatFollowsALongLoopIsStillReached) {
  for (const std::string end : {"%n", "2000000000"}) {
    const auto profile = run_warp(
        fmt::format("mov.u32 %r1, 0; again: add.u32 %r1, %r1, 32; setp.ne.u32 %p0, %r1, {};"
                    "@%p0 bra again; mad.lo.u32 %r0, %t, 4, %r1; {}",
                    end, load_word));
    EXPECT_EQ(profile.accesses.at(0).excess(), 4) << end;
    EXPECT_EQ(profile.run.loops_cut, end != "%n");
  }
}

TEST(Warp, FollowsCallsButNotRecursion) {
  const std::string functions =
      ".func (.reg .b32 y) twice(.reg .b32 x) { add.u32 y, x, x; ret; }"
      ".func (.reg .b32 y) deep(.reg .b32 x) { call (y), deep, (x); ret; }";
  EXPECT_THAT(costs("call (%r1), twice, (%t); call (%r0), twice, (%r1);" + load_word +
                        "call (%r0), deep, (%t);" + load_word,
                    functions),
              ElementsAre("4/1", HasSubstr("not modelled")));
}

TEST(Warp, RefusesABranchWithoutALabel) {
  for (const char* branch : {"@%p0 bra .uni;", "bra .uni %r1;"})
    EXPECT_THROW(run_warp(branch), Error) << branch;
}

TEST(Warp, TakesABranchWithASpaceBeforeItsModifier) {
  EXPECT_THAT(costs("mov.u32 %r0, %t; bra .uni end; shl.b32 %r0, %t, 5; end:" + load_word),
              ElementsAre("1/1"));
}

TEST(Warp, ACallToThePlaceholderIsNotFollowed) {
  EXPECT_THAT(run_warp("call _;", ".func _() { ret; }").unfollowed_calls, ElementsAre("_"));
}

TEST(Warp, RefusesAJumpTableThatWouldCopyTooManyRegisters) {
  std::string values;
  std::string labels = "end";
  std::string cases;
  for (int i = 0; i < 1000; ++i) {
    values += fmt::format("add.u32 %v{0}, %t, {0};", i);
    labels += fmt::format(", at{}", i);
    cases += fmt::format("at{0}: ld.shared.u32 %r7, [%v{0}];", i);
  }
  const std::string body = fmt::format(
      ".reg .b32 %v<1000>; {} table: .branchtargets {}; brx.idx %n, table; {} end:", values, labels,
      cases);
  EXPECT_THAT([&] { run_warp(body); }, testing::ThrowsMessage<Error>(HasSubstr("250,000")));
}

TEST(Warp, AFixMustSuitEveryAccessToTheArray) {
  const auto fix = [](const std::string& more) {
    return run_warp("shl.b32 %r0, %t, 5;" + load_word + more).accesses.at(0).conflict->array->fix;
  };
  EXPECT_EQ(fix("").padding->pad_bytes, 4);
  EXPECT_EQ(fix("").swizzle->mask(), 0x7c);
  // Padding by one word would misalign the wide store.
  const auto with_wide =
      fix("mad.lo.u32 %r1, %t, 16, %s; st.shared.v4.u32 [%r1], {%t, %t, %t, %t};");
  EXPECT_FALSE(with_wide.padding || with_wide.swizzle);
}

TEST(Warp, AnyFlowOfControlEnds) {
  for_all(150, [](Dice& dice) {
    constexpr int labels = 6;
    std::string body =
        "mov.u32 %r0, %t; setp.lt.u32 %p1, %t, %n; setp.lt.u32 %p2, %t, 9;" + load_word;
    for (int label = 0; label < labels; ++label)
      body +=
          fmt::format("at{}: {} {} bra at{};", label,
                      dice.pick<std::string>({"", load_word, "add.u32 %r0, %r0, 1;", "@%p1 trap;",
                                              "@%p2 exit;", "setp.lt.u32 %p2, %r0, 40;"}),
                      dice.pick<std::string>({"", "@%p1", "@%p2", "@!%p2", "@%p3"}),
                      dice.between(0, labels - 1));
    const auto profile =
        profile_ptx(ptx_around(body), "k", {.block = Dim3{40}, .steps_per_warp = 200});
    require(profile.accesses.at(0).executions == 2,
            "what comes before the tangle runs once in each warp");
  });
}

}  // namespace
}  // namespace cuvet::test
