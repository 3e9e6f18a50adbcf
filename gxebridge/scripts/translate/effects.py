"""What a piece of R code may do, told from its words alone. That is all that is known of an untranslated statement."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from gxebridge.models.rsyntax import Call, Name, Node, walk
from gxebridge.scripts.translate.values import Value

_FIT = re.compile(r"MCMCglmm|stan_(g?lm|g?lmer|aov|polr|betareg|gamm4|nlmer|clogit|mvmer|jm)(\.nb)?")
_WRITER = re.compile(r"f?write.*|save.*|download\.file|file\.(copy|rename)|export|dump|dput|sink")
_BY_REFERENCE = re.compile(r":=|%<>%|data|set(names|DT|DF|key|order|attr)?")
_RUNS_CODE = {"source", "sys.source", "load", "eval", "list2env"}
_LOOPS = ("for", "while", "repeat")
# These draw no random numbers, so the fit after them still follows its set.seed().
_NOT_RANDOM = {"plot", "hist", "library", "require", "str", "pdf", "png", "par", "dev.off", "View", "boxplot"}
_SORTS_AS_ENGLISH = re.compile(r"(en|pt|fr|de|it|nl|English|Portuguese|French|German|Italian|Dutch)([_.].*)?|")
_OPTIONS_OF_FITS = {"contrasts", "na.action", "stringsAsFactors", None}


@dataclass(frozen=True)
class Effects:
    """Of a statement, together with the script's own functions that it names."""

    node: Node
    variables: Mapping[str, Value]

    @property
    def fits(self) -> bool:
        names = {part.text for part in self._parts() if isinstance(part, Name)} - self._packages()
        called_by_text = {call.arguments[0] for call in self._calls("do.call") if call.arguments}
        return any(isinstance(name, str) and _FIT.fullmatch(name) for name in self._called() | names | called_by_text)

    @property
    def regresses(self) -> bool:
        """Whether it calls lmer, lm or aov for more than a line in a plot."""
        is_drawing = isinstance(self.node, Call) and self.node.function in ("abline", "lines", "plot")
        return bool(self._called() & {"lmer", "lm", "aov"}) and not is_drawing

    @property
    def changed(self) -> set[str]:
        """The variables that it may change."""
        names = set(_assigned(self.node, ("<-", "<<-", "for")))
        for part in self._parts():
            if isinstance(part, Call) and part.function == "function":
                names.update(_assigned(part, ("<<-",)))
        for pattern in self._computed_names():
            names.update(filter(pattern.fullmatch, self.variables))
        if self._called() & _RUNS_CODE:
            names.update(self.variables)
        if any(map(_BY_REFERENCE.fullmatch, self._called())):
            names.update(self.variables.keys() & {part.text for part in walk(self.node) if isinstance(part, Name)})
        return names

    @property
    def makes_any_variable(self) -> bool:
        return bool(self._called() & {*_RUNS_CODE, "assign", "attach", "data"})

    @property
    def changes_fits(self) -> bool:
        return any(map(_changes_the_order_of_text, self._calls("Sys.setlocale"))) or any(
            key in _OPTIONS_OF_FITS and not (key == "stringsAsFactors" and value in (False, Name("F")))
            for call in self._calls("options")
            for key, value in call.named()
        )

    @property
    def files_written(self) -> set[str]:
        """Any text in a call that writes a file may be its name."""
        calls = [part for part in self._parts() if isinstance(part, Call) and _WRITER.fullmatch(_short(part))]
        parts = [part for call in calls for part in walk(call)]
        known = [self.variables[p.text].known for p in parts if isinstance(p, Name) and p.text in self.variables]
        return {text for text in (*parts, *known) if isinstance(text, str)}

    @property
    def may_use_random_numbers(self) -> bool:
        return not (isinstance(self.node, Call) and self.node.function in _NOT_RANDOM)

    @property
    def leaves_its_loop(self) -> bool:
        return any(part in (Name("break"), Name("next")) for part in _walk_outside(self.node, (*_LOOPS, "function")))

    @property
    def returns(self) -> bool:
        return any(isinstance(p, Call) and p.function == "return" for p in _walk_outside(self.node, ("function",)))

    @property
    def reaches_beyond_its_function(self) -> bool:
        return bool(self._called() & {"<<-", "source", "sys.source", "assign", "attach"})

    def _parts(self) -> list[Node]:
        parts = list(walk(self.node))
        followed = set()
        for part in parts:  # which grows
            name = part.text if isinstance(part, Name) else part.function if isinstance(part, Call) else ""
            value = self.variables.get(name)
            if value and value.kind == "function" and value.known and name not in followed:
                followed.add(name)
                parts += walk(value.known.node)
        return parts

    def _called(self) -> set[str]:
        return {_short(part) for part in self._parts() if isinstance(part, Call)}

    def _calls(self, function: str) -> list[Call]:
        return [part for part in self._parts() if isinstance(part, Call) and _short(part) == function]

    def _packages(self) -> set[str]:
        """MCMCglmm is also the name of a package, and of a help page."""
        takes_names = ("library", "require", "p_load", "::", ":::", "?", "help", "data", "citation")
        calls = [call for function in takes_names for call in self._calls(function)]
        return {node.text for call in calls for node in call.arguments if isinstance(node, Name)}

    def _computed_names(self) -> Iterator[re.Pattern[str]]:
        """What assign() may set: a name of which the pieces that are written out are known."""
        for call in self._calls("assign"):
            name = dict(call.named()).get("x", call.arguments[0] if call.arguments else "")
            pieces = [name]
            if isinstance(name, Call) and name.function in ("paste", "paste0"):
                pieces = [node for key, node in name.named() if key is None]
            written_out = [re.escape(piece) for piece in pieces if isinstance(piece, str)]
            yield re.compile(written_out[0] if isinstance(name, str) else ".*".join(["", *written_out, ""]))


def _short(call: Call) -> str:
    return call.function.rpartition("::")[2] or call.function


def _changes_the_order_of_text(setlocale: Call) -> bool:
    texts = [node if isinstance(node, str) else "unknown" for node in setlocale.arguments]
    is_about_order = all(text in ("LC_ALL", "LC_COLLATE") for text in texts if text.startswith("LC_"))
    return is_about_order and not all(text.startswith("LC_") or _SORTS_AS_ENGLISH.fullmatch(text) for text in texts)


def _walk_outside(node: Node, functions: tuple[str, ...]) -> Iterator[Node]:
    yield node
    if isinstance(node, Call) and node.function not in functions:
        for argument in node.arguments:
            yield from _walk_outside(argument, functions)


def _assigned(node: Node, arrows: tuple[str, ...]) -> Iterator[str]:
    for part in walk(node) if arrows == ("<<-",) else _walk_outside(node, ("function",)):
        if isinstance(part, Call) and part.function in arrows and part.arguments:
            target = part.arguments[0]
            while isinstance(target, Call) and target.arguments:
                target = target.arguments[0]
            if isinstance(target, Name | str):
                yield target if isinstance(target, str) else target.text


def column_set_by(node: Node) -> tuple[str, str] | None:
    """The table and the column, if the statement sets part of just one, as in levels(d$x)[2] <- "b"."""
    if not isinstance(node, Call) or node.function != "<-":
        return None
    target = node.arguments[0]
    while isinstance(target, Call) and target.arguments and isinstance(target.arguments[0], Call):
        target = target.arguments[0]
    if not isinstance(target, Call) or target.function not in ("$", "[[", "["):
        return None
    table, column = target.arguments[0], target.arguments[-1]
    if target.function == "$" and isinstance(column, Name):
        column = column.text
    return (table.text, column) if isinstance(table, Name) and isinstance(column, str) else None


def kinds_by_use(script: Node) -> dict[str, str]:
    """The variables that the script treats as fits, priors or matrices."""
    uses: list[tuple[Node, str]] = []
    for call in (part for part in walk(script) if isinstance(part, Call) and part.arguments):
        first, last = call.arguments[0], call.arguments[-1]
        if call.function == "$" and last in (Name("Sol"), Name("VCV"), Name("DIC")):
            uses.append((first, "MCMCglmm"))
        if call.function == "<-" and isinstance(last, Call) and _FIT.fullmatch(_short(last)):
            uses.append((first, "MCMCglmm" if _short(last) == "MCMCglmm" else "stanreg"))
        for key, node in call.named() if _short(call) == "MCMCglmm" else []:
            if key == "prior":
                uses.append((node, "list"))
            if key == "ginverse" and isinstance(node, Call):
                uses += [(inverse, "matrix") for inverse in node.arguments]
    return {node.text: kind for node, kind in uses if isinstance(node, Name)}
