"""Sums and scalar products as the scalar operations that define them."""

from functools import partial, reduce

from voltloom.program.graph import Program
from voltloom.program.heap import collector_paused
from voltloom.program.ops import Op
from voltloom.program.rewrite import Draft, pairwise, with_nodes


@collector_paused()
def expand(program: Program) -> Program:
    """The program with no SUM and no DOT. It computes the same bits."""
    if not any(node.op is Op.SUM or node.op is Op.DOT for node in program.nodes):
        return program
    draft = Draft()
    add, multiply = partial(draft.emit, Op.ADD), partial(draft.emit, Op.MULTIPLY)
    moved: list[int] = []
    for node in program.nodes:
        operands = [moved[each] for each in node.operands]
        if node.op is Op.SUM:
            moved.append(reduce(add, operands))
        elif node.op is Op.DOT:
            products = map(multiply, operands[::2], operands[1::2], strict=True)
            moved.append(pairwise(list(products), add))
        else:
            moved.append(draft.emit(node.op, *operands, ref=node.ref))
    return with_nodes(program, draft.nodes, moved)
