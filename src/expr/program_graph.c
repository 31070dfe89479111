/* The graph of a draft's blocks: its clean-up, and an order in which loops are contiguous. */
#include "expr/program_draft.h"

/* A longer chain of empty blocks may be a cycle. */
#define MAX_THREADED_JUMPS 32

gpuopt_predecessors gpuopt_draft_predecessors(const gpuopt_draft *draft, int32_t **scratch) {
  const int32_t count = draft->block_count;
  int32_t *starts = gpuopt_draft_list(scratch, count + 1), *sources = gpuopt_draft_list(scratch, 2 * count);
  for (int32_t b = 0; b < count; b++)
    for (int k = 0; k < gpuopt_block_successors(&draft->blocks[b]); k++) starts[draft->blocks[b].next[k]]++;
  for (int32_t b = 0; b < count; b++) starts[b + 1] += starts[b];
  for (int32_t b = 0; b < count; b++)
    for (int k = 0; k < gpuopt_block_successors(&draft->blocks[b]); k++)
      sources[--starts[draft->blocks[b].next[k]]] = b;
  return (gpuopt_predecessors){starts, sources};
}

/* Also makes all edges that give up lead to one empty block. */
static void thread_jumps(gpuopt_draft *draft) {
  gpuopt_block *blocks = draft->blocks;
  int32_t give_up = -1;
  for (gpuopt_block *block = blocks; block < blocks + draft->block_count; block++) {
    if (block->exit == GPUOPT_EXIT_GIVE_UP) block->count = 0;
    for (int k = 0; k < gpuopt_block_successors(block); k++) {
      int32_t to = block->next[k];
      for (int hops = 0; hops < MAX_THREADED_JUMPS; hops++)
        if (blocks[to].count == 0 && blocks[to].exit == GPUOPT_EXIT_JUMP)
          to = blocks[to].next[0];
        else
          break;
      if (blocks[to].exit == GPUOPT_EXIT_GIVE_UP && give_up < 0) give_up = to;
      block->next[k] = blocks[to].exit == GPUOPT_EXIT_GIVE_UP ? give_up : to;
    }
    if (block->exit == GPUOPT_EXIT_BRANCH && block->next[0] == block->next[1]) block->exit = GPUOPT_EXIT_JUMP;
  }
}

/* A depth-first search from the entry. */
typedef struct search {
  int32_t count;
  int32_t *postorder;
  int32_t *entered, *left; /* by block, the clock at those times */
} search;

/* Blocks that it does not reach lose their edges. */
static search search_blocks(gpuopt_draft *draft, int32_t **scratch) {
  const int32_t count = draft->block_count;
  search found = {0};
  found.postorder = gpuopt_draft_list(scratch, count);
  found.entered = gpuopt_draft_list(scratch, count);
  found.left = gpuopt_draft_list(scratch, count);
  int32_t *path = gpuopt_draft_list(scratch, count), *tried = gpuopt_draft_list(scratch, count);
  int32_t clock = found.entered[0] = 1;
  for (int32_t depth = 1; depth > 0;) {
    const int32_t b = path[depth - 1];
    const int untried = gpuopt_block_successors(&draft->blocks[b]) - tried[b]++;
    if (untried == 0) {
      found.left[b] = clock;
      found.postorder[found.count++] = b;
      depth--;
    } else if (!found.entered[draft->blocks[b].next[untried - 1]]) {
      path[depth] = draft->blocks[b].next[untried - 1];
      found.entered[path[depth++]] = ++clock;
    }
  }
  for (int32_t b = 0; b < count; b++)
    if (!found.entered[b]) draft->blocks[b].exit = GPUOPT_EXIT_RETURN;
  return found;
}

static int32_t outermost(int32_t *merged, int32_t block) {
  while (merged[block]) {
    if (merged[merged[block]]) merged[block] = merged[merged[block]];
    block = merged[block];
  }
  return block;
}

/* For each block, the head of the innermost loop around it, or the entry (Tarjan, 1974). A loop is what
 * reaches its head from below it in the search. */
static int32_t *find_loops(const search *found, gpuopt_predecessors edges, int32_t count, int32_t **scratch) {
  int32_t *heads = gpuopt_draft_list(scratch, count), *merged = gpuopt_draft_list(scratch, count);
  int32_t *pending = gpuopt_draft_list(scratch, count);
  for (int32_t i = 0; i < found->count; i++) {
    const int32_t head = pending[0] = found->postorder[i];
    for (int32_t depth = 1; depth > 0;) {
      const int32_t member = pending[--depth];
      for (int32_t e = edges.starts[member]; e < edges.starts[member + 1]; e++) {
        const int32_t from = outermost(merged, edges.sources[e]);
        if (found->entered[from] <= found->entered[head] || found->entered[from] > found->left[head])
          continue;
        heads[from] = merged[from] = head;
        pending[depth++] = from;
      }
    }
  }
  return heads;
}

/* Reverse postorder, with each loop gathered at its head, and giving up last. */
static int32_t *order_blocks(const gpuopt_draft *draft, const search *found, const int32_t *heads,
                             int32_t **scratch) {
  int32_t *order = gpuopt_draft_list(scratch, found->count);
  int32_t *inside = gpuopt_draft_list(scratch, draft->block_count);
  int32_t *places = gpuopt_draft_list(scratch, draft->block_count);
  for (int32_t i = 0; i < found->count - 1; i++)
    inside[heads[found->postorder[i]]] += 1 + inside[found->postorder[i]];
  places[0] = 1;
  for (int32_t i = found->count - 2; i >= 0; i--) {
    const int32_t b = found->postorder[i];
    if (draft->blocks[b].exit == GPUOPT_EXIT_GIVE_UP) {
      order[found->count - 1] = b;
      continue;
    }
    order[places[heads[b]]] = b;
    places[b] = places[heads[b]] + 1;
    places[heads[b]] += 1 + inside[b];
  }
  return order;
}

static bool continues_predecessor(const gpuopt_draft *draft, gpuopt_predecessors edges, int32_t block) {
  return edges.starts[block + 1] - edges.starts[block] == 1 &&
         draft->blocks[edges.sources[edges.starts[block]]].exit == GPUOPT_EXIT_JUMP;
}

/* Copies a block, and those that only continue it, to the spare instructions from `first` on. */
static gpuopt_block merge_chain(const gpuopt_draft *draft, gpuopt_predecessors edges, int32_t start,
                                int32_t first) {
  int32_t count = 0;
  for (gpuopt_block block = draft->blocks[start];; block = draft->blocks[block.next[0]]) {
    for (int32_t i = block.first; i < block.first + block.count; i++)
      if (draft->instructions[i].operation != GPUOPT_OP_NONE)
        draft->spare_instructions[first + count++] = draft->instructions[i];
    if (block.exit != GPUOPT_EXIT_JUMP || !continues_predecessor(draft, edges, block.next[0])) {
      block.first = first;
      block.count = count;
      return block;
    }
  }
}

void gpuopt_draft_arrange(gpuopt_draft *draft) {
  int32_t *scratch = draft->scratch;
  thread_jumps(draft);
  const search found = search_blocks(draft, &scratch);
  const gpuopt_predecessors edges = gpuopt_draft_predecessors(draft, &scratch);
  const int32_t *heads = find_loops(&found, edges, draft->block_count, &scratch);
  const int32_t *order = order_blocks(draft, &found, heads, &scratch);

  int32_t *numbers = gpuopt_draft_list(&scratch, draft->block_count), block_count = 0, instruction_count = 0;
  gpuopt_block *blocks = draft->spare_blocks;
  for (int32_t i = 0; i < found.count; i++) {
    if (continues_predecessor(draft, edges, order[i])) continue;
    numbers[order[i]] = block_count;
    blocks[block_count] = merge_chain(draft, edges, order[i], instruction_count);
    instruction_count += blocks[block_count++].count;
  }
  for (gpuopt_block *block = blocks; block < blocks + block_count; block++) {
    for (int k = 0; k < 2; k++)
      block->next[k] = k < gpuopt_block_successors(block) ? numbers[block->next[k]] : -1;
    if (block->exit != GPUOPT_EXIT_BRANCH) block->condition = -1;
  }

  gpuopt_instruction *instructions = draft->spare_instructions;
  draft->spare_instructions = draft->instructions;
  draft->instructions = instructions;
  draft->instruction_count = instruction_count;
  draft->spare_blocks = draft->blocks;
  draft->blocks = blocks;
  draft->block_count = block_count;
}
