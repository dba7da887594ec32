#include "warp/profile.h"

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "warp/conflicts.h"

namespace cuvet::warp {
namespace {

std::string describe_origin(Origin from) {
  if ((from & origin::data) != 0) return "loaded data";
  if ((from & origin::unmodelled) != 0) return "an instruction or call that is not modelled";
  if ((from & origin::floating) != 0) return "floating-point or packed arithmetic";
  const auto indexes = map_to(parameters_in(from), [](uint32_t index) {
    return fmt::format("{}{}", index, index + 1 == origin::named_parameters ? " or later" : "");
  });
  if (!indexes.empty())
    return (indexes.size() > 1 ? "parameters " : "parameter ") + listed(indexes);
  if ((from & origin::block) != 0) return "the block's id";
  return (from & origin::pointer) != 0 ? "a pointer's value" : "a value that is not known";
}

std::string describe_doubt(const SeenAccess& seen, const AccessCost& cost) {
  using enum SeenAccess::Doubt;
  if (seen.doubt == layout) return "the layout of this fragment is not documented";
  if (!cost.decided) return "the address depends on " + describe_origin(seen.origin);
  if (seen.doubt == lanes)
    return "the active lanes depend on " + describe_origin(seen.doubt_origin);
  if (seen.doubt == space) return "the pointer may lead to more than one kind of memory";
  return "ptxas may join it with its neighbours, if it can prove the alignment";
}

class Tally : public Observer {
 public:
  explicit Tally(const Program& program)
      : program_(program), accesses_(program.sites.size() * 2), branches_(program.sites.size()) {}

  void on_access(const SeenAccess& seen) override {
    const bool shared = seen.space == Space::shared;
    const AccessCost cost = shared ? shared_cost(seen.access) : global_cost(seen.access);
    AccessProfile& sum = accesses_[seen.site * 2 + (shared ? 0 : 1)];
    sum.kind = seen.access.kind;
    sum.bytes = std::max(sum.bytes, seen.access.bytes);
    sum.executions += seen.repeats;
    sum.lanes += seen.access.lanes.size() * seen.repeats;
    sum.actual += cost.actual * seen.repeats;
    sum.at_most += cost.at_most * seen.repeats;
    sum.ideal += cost.ideal * seen.repeats;
    sum.unavoidable += cost.unavoidable * seen.repeats;
    if (is_decided(seen, cost) || !sum.is_decided()) return;
    sum.undecided = describe_doubt(seen, cost);
    sum.depends_on = cost.decided ? seen.doubt_origin : seen.origin;
  }

  void on_branch(const SeenBranch& seen) override {
    BranchProfile& sum = branches_[seen.site];
    ++sum.executions;
    sum.active_lanes += seen.active.size();
    sum.undecided += seen.decided ? 0 : 1;
    sum.divergent += seen.divergent ? 1 : 0;
    sum.taken_lanes += seen.decided ? seen.taken.size() : 0;
  }

  // An access that a run did not live to reach must not pass for one that cannot happen.
  void mark_unreached() {
    for (const Op& op : program_.ops) {
      if (op.opcode.code != Code::access || op.opcode.space >= Space::local) continue;
      AccessProfile* pair = &accesses_[op.site * 2];
      if (pair[0].executions + pair[1].executions > 0) continue;
      AccessProfile& sum = pair[op.opcode.space == Space::shared ? 0 : 1];
      sum.kind = op.opcode.kind;
      sum.bytes = program_.sites[op.site].bytes;
      sum.undecided = "the step budget ran out before it";
    }
  }

  // Returns the site of each access.
  std::vector<uint32_t> move_into(KernelProfile& profile) {
    std::vector<uint32_t> sites;
    for (size_t i = 0; i < accesses_.size(); ++i) {
      AccessProfile& sum = accesses_[i];
      if (sum.executions == 0 && sum.is_decided()) continue;
      const Site& site = program_.sites[i / 2];
      sum.instruction = site.instruction;
      sum.where = line_of(site.place);
      sum.space = i % 2 == 0 ? Space::shared : Space::global;
      sum.joined = sum.bytes > site.bytes;
      profile.accesses.push_back(std::move(sum));
      sites.push_back(i / 2);
    }
    for (size_t i = 0; i < branches_.size(); ++i) {
      if (branches_[i].executions == 0) continue;
      branches_[i].where = line_of(program_.sites[i].place);
      profile.branches.push_back(std::move(branches_[i]));
    }
    return sites;
  }

 private:
  const Program& program_;
  std::vector<AccessProfile> accesses_;  // For each site, shared and then global.
  std::vector<BranchProfile> branches_;
};

std::pair<Dim3, BlockSource> choose_block(const Program& program, const ProfileOptions& options) {
  const auto legal = [](const std::optional<Dim3>& shape) {
    return shape && shape->count() > 0 && shape->count() <= most_threads_per_block;
  };
  if (legal(options.block)) return {*options.block, BlockSource::given};
  if (legal(program.required_threads)) return {*program.required_threads, BlockSource::required};

  uint8_t last_axis = 0;
  for (const Preset& preset : program.presets)
    if (preset.kind == Preset::Kind::thread) last_axis = std::max(last_axis, preset.axis);
  const bool bounded = legal(program.max_threads);
  // Launch bounds give a count of threads, which is a shape only if the kernel uses one axis.
  if (bounded && (last_axis == 0 || program.max_threads->y > 1))
    return {*program.max_threads, BlockSource::bounds};
  constexpr uint32_t usual_threads = 256;
  const auto threads = uint32_t(bounded ? program.max_threads->count() : usual_threads);
  if (last_axis == 0 || threads < 2 * warp_size) return {{threads}, BlockSource::guessed};
  const uint32_t depth = last_axis == 2 ? 2 : 1;
  return {{warp_size, threads / warp_size / depth, depth}, BlockSource::guessed};
}

}  // namespace

std::string_view to_string(BlockSource source) {
  constexpr std::string_view names[] = {"given", "required", "bounds", "best", "guessed"};
  return names[static_cast<int>(source)];
}

std::vector<uint32_t> parameters_in(Origin from) {
  std::vector<uint32_t> indexes;
  for (uint32_t index = 0; index < origin::named_parameters; ++index)
    if ((from & origin::parameter(index)) != 0) indexes.push_back(index);
  return indexes;
}

std::optional<double> KernelProfile::excess(Space space) const {
  std::optional<double> worst;
  for (const AccessProfile& access : accesses)
    if (access.space == space && access.is_decided())
      worst = std::max(worst.value_or(0), access.excess());
  return worst;
}

size_t KernelProfile::undecided(Space space) const {
  return std::count_if(accesses.begin(), accesses.end(), [&](const AccessProfile& access) {
    return access.space == space && !access.is_decided();
  });
}

const PressureProfile* KernelProfile::peak_pressure() const {
  const PressureProfile* peak = nullptr;
  for (const PressureProfile& line : pressure)
    if (peak == nullptr || line.registers > peak->registers) peak = &line;
  return peak;
}

KernelProfile profile_kernel(const Program& program, const ProfileOptions& options) {
  const auto [block, source] = choose_block(program, options);
  const LaunchFacts facts{block, options.grid, options.parameters};
  Tally tally(program);
  KernelProfile profile{block, source, run_warps(program, facts, options.steps_per_warp, tally)};
  if (!profile.run.finished) tally.mark_unreached();
  const std::vector<uint32_t> sites = tally.move_into(profile);
  explain_conflicts(program, sites, profile, [&](Observer& observer) {
    run_warps(program, facts, options.steps_per_warp, observer);
  });

  profile.pressure = program.pressure;
  profile.unfollowed_calls.assign(program.unfollowed_calls.begin(), program.unfollowed_calls.end());
  profile.fp64_instructions = program.fp64_places.size();
  if (!program.fp64_places.empty())
    profile.first_fp64 = line_of(program.places[program.fp64_places[0]]);
  profile.widens_floats = program.widens_floats;
  return profile;
}

}  // namespace cuvet::warp
