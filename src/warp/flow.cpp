// Sorts the blocks so that running the earliest waiting one first makes lanes reconverge: a block
// comes after all that lead to it, and what follows a loop comes after the whole loop.

#include <numeric>

#include "base/lists.h"
#include "warp/program.h"

namespace cuvet::warp {
namespace {

constexpr size_t deepest_loop = 64;
constexpr size_t most_rejoin_steps = 100'000'000;

std::vector<FlowBlock> split_blocks(const Program& program) {
  const auto ends_block = [](const Op& op) {
    return op.opcode.code >= Code::jump && op.opcode.code <= Code::trap;
  };
  std::vector<bool> is_target(program.ops.size());
  for (const uint32_t target : program.targets) is_target[target] = true;

  std::vector<FlowBlock> blocks;
  std::vector<uint32_t> block_of(program.ops.size());
  for (uint32_t i = 0; i < program.ops.size(); ++i) {
    if (i == 0 || is_target[i] || ends_block(program.ops[i - 1])) blocks.push_back({i});
    blocks.back().end_op = i + 1;
    block_of[i] = blocks.size() - 1;
  }
  for (FlowBlock& block : blocks) {
    const Op& last = program.ops[block.end_op - 1];
    for (uint32_t i = 0; i < last.target_count; ++i)
      block.successors.push_back(block_of[program.targets[last.first_target + i]]);
    if (!ends_block(last) || last.guard != none) block.successors.push_back(block_of[block.end_op]);
  }
  return blocks;
}

// The blocks that can be reached, renumbered. An edge that does not lead forward closes a loop.
std::vector<FlowBlock> in_reverse_postorder(std::vector<FlowBlock> blocks) {
  std::vector<uint32_t> finished;
  std::vector<bool> seen(blocks.size());
  seen[0] = true;
  for (std::vector<std::pair<uint32_t, size_t>> path{{0, 0}}; !path.empty();) {
    auto& [block, done] = path.back();
    if (done == blocks[block].successors.size()) {
      finished.push_back(block);
      path.pop_back();
    } else if (const uint32_t next = blocks[block].successors[done++]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
  std::vector<uint32_t> position(blocks.size());
  std::vector<FlowBlock> sorted;
  for (size_t i = finished.size(); i-- > 0;) {
    position[finished[i]] = sorted.size();
    sorted.push_back(std::move(blocks[finished[i]]));
  }
  for (FlowBlock& block : sorted)
    for (uint32_t& successor : block.successors) successor = position[successor];
  return sorted;
}

struct LoopForest {
  std::vector<bool> is_header;
  std::vector<uint32_t> parent;  // The header of the loop that each block, or its own loop, is in.
};

// Inner loops first, each then standing as its header alone.
LoopForest find_loops(const std::vector<FlowBlock>& blocks) {
  std::vector<std::vector<uint32_t>> predecessors(blocks.size());
  for (uint32_t i = 0; i < blocks.size(); ++i)
    for (const uint32_t successor : blocks[i].successors) predecessors[successor].push_back(i);

  LoopForest forest{std::vector<bool>(blocks.size()), std::vector<uint32_t>(blocks.size(), none)};
  for (uint32_t header = blocks.size(); header-- > 0;) {
    auto waiting = filtered(predecessors[header], [&](uint32_t from) { return from >= header; });
    forest.is_header[header] = !waiting.empty();
    while (!waiting.empty()) {
      uint32_t block = waiting.back();
      waiting.pop_back();
      for (size_t depth = 0; forest.parent[block] != none; block = forest.parent[block])
        if (++depth > deepest_loop)
          throw Error("its loops nest over the limit of {}", deepest_loop);
      if (block <= header) continue;
      forest.parent[block] = header;
      append(waiting, predecessors[block]);
    }
  }
  return forest;
}

class LoopLayout {
 public:
  explicit LoopLayout(std::vector<FlowBlock> blocks)
      : blocks_(std::move(blocks)),
        forest_(find_loops(blocks_)),
        members_(blocks_.size()),
        position_(blocks_.size()),
        latch_(blocks_.size(), none) {}

  std::vector<FlowBlock> run() && {
    for (uint32_t i = 0; i < blocks_.size(); ++i)
      if (forest_.parent[i] != none) members_[forest_.parent[i]].push_back(i);
    for (uint32_t i = 0; i < blocks_.size(); ++i)
      if (forest_.parent[i] == none) place(i, 0);

    std::vector<FlowBlock> placed(count_);
    for (uint32_t i = 0; i < blocks_.size(); ++i) {
      const uint32_t outer = forest_.parent[i] != none ? latch_[forest_.parent[i]] : none;
      FlowBlock& block = placed[position_[i]] = std::move(blocks_[i]);
      block.loop = forest_.is_header[i] ? latch_[i] : outer;
      for (uint32_t& next : block.successors) next = next <= i ? latch_[next] : position_[next];
      if (forest_.is_header[i])
        placed[latch_[i]] = {.successors = {position_[i]}, .loop = outer, .is_latch = true};
    }
    return placed;
  }

 private:
  void place(uint32_t block, size_t depth) {
    if (depth > deepest_loop) throw Error("its loops nest over the limit of {}", deepest_loop);
    position_[block] = count_++;
    for (const uint32_t member : members_[block]) place(member, depth + 1);
    if (forest_.is_header[block]) latch_[block] = count_++;
  }

  std::vector<FlowBlock> blocks_;
  LoopForest forest_;
  std::vector<std::vector<uint32_t>> members_;
  std::vector<uint32_t> position_;
  std::vector<uint32_t> latch_;
  uint32_t count_ = 0;
};

// Post-dominators, in one pass from the end: a latch is taken to lead to its loop's exits.
void find_rejoins(Program& program) {
  std::vector<FlowBlock>& blocks = program.blocks;
  const auto end = uint32_t(blocks.size());
  std::vector<std::vector<uint32_t>> onward(end);
  for (uint32_t i = 0; i < end; ++i) {
    for (const uint32_t next : blocks[i].successors) {
      if (next <= i) continue;
      onward[i].push_back(next);
      for (uint32_t latch = blocks[i].loop; latch < next; latch = blocks[latch].loop)
        onward[latch].push_back(next);
    }
  }
  size_t steps = 0;
  for (uint32_t i = end; i-- > 0;) {
    FlowBlock& block = blocks[i];
    const bool traps = !block.is_latch && program.ops[block.end_op - 1].opcode.code == Code::trap;
    if (onward[i].empty() && !traps) block.rejoin = end;
    for (uint32_t next : onward[i]) {
      if (blocks[next].rejoin == none) continue;
      if (block.rejoin == none) block.rejoin = next;
      while (next != block.rejoin) {
        if (++steps > most_rejoin_steps) throw Error("its branches are too tangled to follow");
        uint32_t& earlier = next < block.rejoin ? next : block.rejoin;
        earlier = blocks[earlier].rejoin;
      }
    }
  }
}

}  // namespace

void order_blocks(Program& program) {
  program.blocks = LoopLayout(in_reverse_postorder(split_blocks(program))).run();
  find_rejoins(program);
}

}  // namespace cuvet::warp
