"""The format's rule for stored values, as loops over the states that a step has left.

A step stores plain results, and `@settle` then flushes the tiny ones. With few states, the next
step would have to wait for that. So `@unusual` first looks whether there is anything to do, and
nothing waits for it.
"""

from voltloom.engines.cpu.operations import intrinsic, literal, vector
from voltloom.engines.cpu.packs import LANES
from voltloom.engines.cpu.plan import round_up
from voltloom.program.formats import LIMIT, SMALLEST

_MANY_WORDS = 64

# Sizes rank as their words do, with NaN highest, and the upper half of a word decides.
_SCAN = """\
define internal i1 @{name}(ptr %states) nounwind {{
entry:
br label %loop
loop:
%i = phi i64 [0, %entry], [%i.next, %loop]
%most = phi {halves} [zeroinitializer, %entry], [%most.next, %loop]
%at = getelementptr double, ptr %states, i64 %i
%x = load {floats}, ptr %at, align 32
%size = call {fabs}({floats} %x)
%tiny = fcmp olt {floats} %size, splat (double {smallest})
%stored = select {flags} %tiny, {floats} zeroinitializer, {floats} %x
{body}
%most.next = call {halves} @llvm.umax({halves} %most, {halves} %rank)
%i.next = add i64 %i, {lanes}
%more = icmp ult i64 %i.next, {stride}
br i1 %more, label %loop, label %done
done:
%largest = bitcast {halves} %most.next to {floats}
%huge = fcmp uge {floats} %largest, splat (double {limit})
%any = call i1 @llvm.vector.reduce.or({flags} %huge)
ret i1 %any
}}"""

# A plain store would become a masked one, which takes some processors several times as long.
_SETTLE = """\
store volatile {floats} %stored, ptr %at, align 32
%rank = bitcast {floats} %size to {halves}"""

_UNUSUAL = """\
%word = bitcast {floats} %x to {words}
%set = icmp ne {words} %word, zeroinitializer
%flushed = and {flags} %tiny, %set
%ones = sext {flags} %flushed to {words}
%size.word = bitcast {floats} %size to {words}
%rank.word = or {words} %size.word, %ones
%rank = bitcast {words} %rank.word to {halves}"""

_ALWAYS = "define internal i1 @unusual(ptr %states) nounwind {\nret i1 true\n}"


def state_stride(words: int) -> int:
    """The length of an array of states, with its padding of zeros."""
    return round_up(max(words, 1), _lanes(words))


def scans(words: int) -> str:
    """The two functions. `@settle` returns whether a state has diverged."""
    lanes = _lanes(words)
    terms = {
        "floats": vector("double", lanes),
        "words": vector("i64", lanes),
        "halves": vector("i32", 2 * lanes),
        "flags": vector("i1", lanes),
        "fabs": intrinsic("fabs", lanes),
        "smallest": literal(SMALLEST),
        "limit": literal(LIMIT),
        "lanes": lanes,
        "stride": state_stride(words),
    }

    def scan(name: str, body: str) -> str:
        return _SCAN.format(name=name, body=body.format(**terms), **terms)

    unusual = scan("unusual", _UNUSUAL) if words < _MANY_WORDS else _ALWAYS
    return f"{unusual}\n{scan('settle', _SETTLE)}"


def _lanes(words: int) -> int:
    return LANES if words < _MANY_WORDS else 4 * LANES
