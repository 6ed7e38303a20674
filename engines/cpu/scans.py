"""The format's rule for stored values, as loops over the states that a step has left.

A step stores plain results. `@unusual` then looks for the rare value that must be flushed or that
has diverged, and only if there may be one does `@settle` apply the rule. Nothing waits for the
first scan, which keeps the rule off the step's critical path.
"""

from voltloom.engines.cpu.operations import intrinsic, literal, vector
from voltloom.engines.cpu.packs import LANES
from voltloom.engines.cpu.plan import round_up
from voltloom.program.formats import LIMIT, SMALLEST

# Several vectors at a time hide the latency of the running totals.
_WIDE_LANES = 4 * LANES
_WIDE_FROM_WORDS = 128

_SCAN = """\
define internal i1 @{name}(ptr %states) nounwind {{
entry:
br label %loop
loop:
%i = phi i64 [0, %entry], [%i.next, %loop]
%total = phi {floats} [zeroinitializer, %entry], [%total.next, %loop]
%least = phi {floats} [{smallest}, %entry], [%least.next, %loop]
%at = getelementptr double, ptr %states, i64 %i
%x = load {floats}, ptr %at, align 32
%size = call {fabs}({floats} %x)
{body}
%i.next = add i64 %i, {lanes}
%more = icmp ult i64 %i.next, {stride}
br i1 %more, label %loop, label %done
done:
%huge = fcmp uge {floats} %total.next, {limit}
%tiny = fcmp olt {floats} %least.next, {smallest}
%hits = or {flags} %huge, %tiny
%any = call i1 @llvm.vector.reduce.or.v{lanes}i1({flags} %hits)
ret i1 %any
}}"""

# Only +0 needs no flush, so it is made a NaN, which the comparison ignores.
_UNUSUAL = """\
%total.next = fadd {floats} %total, %size
%word = bitcast {floats} %x to {words}
%zero = icmp eq {words} %word, zeroinitializer
%ones = sext {flags} %zero to {words}
%size.word = bitcast {floats} %size to {words}
%masked.word = or {words} %size.word, %ones
%masked = bitcast {words} %masked.word to {floats}
%lower = fcmp olt {floats} %masked, %least
%least.next = select {flags} %lower, {floats} %masked, {floats} %least"""

_SETTLE = """\
%flush = fcmp olt {floats} %size, {smallest}
%stored = select {flags} %flush, {floats} zeroinitializer, {floats} %x
store {floats} %stored, ptr %at, align 32
%diverged = fcmp uge {floats} %size, {limit}
%total.next = select {flags} %diverged, {floats} %size, {floats} %total
%least.next = bitcast {floats} %least to {floats}"""


def state_stride(words: int) -> int:
    """The length of an array of states, with its padding of zeros."""
    return round_up(max(words, 1), _lanes(words))


def scans(words: int) -> str:
    """The two functions. `@settle` returns whether a state has diverged."""
    lanes = _lanes(words)
    terms = {
        "floats": vector("double", lanes),
        "words": vector("i64", lanes),
        "flags": vector("i1", lanes),
        "fabs": intrinsic("fabs", lanes),
        "smallest": f"splat (double {literal(SMALLEST)})",
        "limit": f"splat (double {literal(LIMIT)})",
        "lanes": lanes,
        "stride": state_stride(words),
    }
    bodies = {"unusual": _UNUSUAL, "settle": _SETTLE}
    return "\n".join(
        _SCAN.format(name=name, body=body.format(**terms), **terms) for name, body in bodies.items()
    )


def _lanes(words: int) -> int:
    return _WIDE_LANES if words >= _WIDE_FROM_WORDS else LANES
