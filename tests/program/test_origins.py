from voltloom.program import Builder, Op, optimise
from voltloom.program.expand import expand
from voltloom.program.functions import dot


def test_operations_keep_their_origins_through_every_pass():
    step = Builder()
    x, y = step.input("x"), step.input("y")
    with step.within("gen1"):
        _ = x * 7.0 + y  # dead
        with step.doing("bus2", "factorisation"):
            inverse = 1.0 / (x * 1.0)
        with step.within("exciter"):
            field = dot([x, y], [inverse, y])
        limited = abs(field)
    step.output("out", limited < x)

    program = expand(optimise(step.build()))
    origins = {node.op: program.origin_of(n)[1:] for n, node in enumerate(program.nodes)}
    assert origins[Op.DIVIDE] == ("bus2", "factorisation")
    assert origins[Op.MULTIPLY] == origins[Op.ADD] == ("gen1.exciter", "")
    assert origins[Op.ABSOLUTE] == ("gen1", "")
    assert origins[Op.LESS] == ("", "")
