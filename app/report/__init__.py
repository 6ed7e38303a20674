"""The page that `compile` writes about a schedule."""

from importlib import resources

import jinja2

from voltloom.flow.compilation import Compiled
from voltloom.quantities import format_time
from voltloom.report import tables
from voltloom.report.timeline import timeline
from voltloom.report.verdict import Verdict, clock


def page(compiled: Compiled, verdict: Verdict) -> str:
    """One HTML file, with no script and no link to another. The same input gives the same text."""
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        "count": "{:,.0f}".format,
        "percent": "{:.0%}".format,
        "time": lambda seconds: format_time(seconds, 3).replace("us", "\N{MICRO SIGN}s"),
    }
    template = environment.from_string(resources.read_text(__name__, "page.html"))
    schedule, work = compiled.schedule, tables.work_done(compiled.schedule)
    return template.render(
        title=compiled.sources[0].name if compiled.sources else compiled.prepared.details.title,
        compiled=compiled,
        machine=compiled.machine,
        clock=clock(compiled.machine.clock_hz, compiled.machine.clock_basis),
        schedule=schedule,
        verdict=verdict,
        work=work,
        timeline=timeline(schedule, [each.name for each in work], compiled.image.period),
        resources=tables.resources(schedule),
        memories=tables.memories(schedule),
        path=tables.critical_path(schedule),
    )
