"""The algebra of a formula's right side: which terms there are, and in which order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from mimext.errors import InputError
from mimext.formulas.limits import MOST_COLUMNS, MOST_PAIRS, check_size
from mimext.formulas.tree import Call, Chain, Constant, Name, Node, Prefix, is_call

Term = frozenset[int]  # places among the variables
_TERM_OPERATORS = ("+", "-", "*", "/", ":", "%in%", "^")


@dataclass(frozen=True)
class Terms:
    """As R's `terms`. A variable is a column or an expression, and a term is a product of them."""

    variables: tuple[Node, ...]
    products: tuple[tuple[int, ...], ...]
    intercept: bool
    offsets: tuple[Node, ...] = ()

    @cached_property
    def spanned_margins(self) -> tuple[tuple[bool, ...], ...]:
        """For each variable of each term: do earlier terms hold the term without it?

        If so, R codes a factor by contrasts there, and otherwise by an indicator for each level.
        """
        holders: dict[int, set[int]] = {place: set() for place in range(len(self.variables))}
        margins = []
        for number, term in enumerate(self.products):
            others = ([holders[v] for v in term if v != place] for place in term)
            margins.append(tuple(not sets or bool(set.intersection(*sets)) for sets in others))
            for place in term:
                holders[place].add(number)
        return tuple(margins)

    def without(self, nodes: Sequence[Node]) -> "Terms":
        """With an intercept, and without these variables, which must be in no interaction."""
        gone = {place for place, node in enumerate(self.variables) if node in nodes}
        if any(len(term) > 1 and gone.intersection(term) for term in self.products):
            raise InputError(f"{nodes[0].text} must be a term of its own, not in an interaction.")
        kept = [place for place in range(len(self.variables)) if place not in gone]
        products = (tuple(map(kept.index, term)) for term in self.products if term[0] not in gone)
        return Terms(tuple(self.variables[v] for v in kept), tuple(products), True, self.offsets)

    def written_out(self) -> list[Node]:
        return [
            Chain(self.variables[first], tuple((":", self.variables[v]) for v in others))
            if others
            else self.variables[first]
            for first, *others in self.products
        ]


def sum_of(nodes: Iterable[Node], intercept: bool = True) -> Node:
    return Chain(Constant(float(intercept), str(int(intercept))), tuple(("+", n) for n in nodes))


def expand(right: Node, response: Node | None, dot: Sequence[str]) -> Terms:
    """The terms of a right side, on which "." stands for the columns `dot`."""
    expansion = _Expansion(dot)
    echo = expansion.variable(response) if response else []
    found = [term for term in expansion.terms(right, True) if term not in echo]
    nodes = expansion.nodes
    offsets = {place for place, node in enumerate(nodes) if is_call(node, "offset")}
    if any(len(term) > 1 and term & offsets for term in found):
        raise InputError("An offset cannot be part of an interaction. Add it as a term of its own.")
    found = sorted((term for term in found if not term & offsets), key=len)
    places = {old: new for new, old in enumerate(sorted(set().union(*found)))}
    return Terms(
        tuple(nodes[old] for old in places),
        tuple(tuple(sorted(places[old] for old in term)) for term in found),
        expansion.intercept,
        tuple(nodes[place] for place in sorted(offsets)),
    )


class _Expansion:
    def __init__(self, dot: Sequence[str]) -> None:
        self.dot = dot
        self.nodes: list[Node] = []
        self.places: dict[str, int] = {}
        self.intercept = True
        self.pairs = 0

    def variable(self, node: Node) -> list[Term]:
        if self.places.setdefault(node.text, len(self.nodes)) == len(self.nodes):
            self.nodes.append(node)
        return [frozenset([self.places[node.text]])]

    def terms(self, node: Node, adding: bool) -> list[Term]:
        match node:
            case Constant(value, text):
                if value not in (0, 1):
                    raise InputError(
                        f"{text} cannot be a term of a formula. Put arithmetic inside I(), as in "
                        "I(2 * x), and a name in backticks, not quotes."
                    )
                self.intercept = bool(value) == adding
                return []
            case Name("."):
                self._spend(len(self.dot))
                return [term for name in self.dot for term in self.variable(Name(name))]
            case Call("", ((_, inner),)) | Prefix("+", inner):
                return self.terms(inner, adding)
            case Prefix("-", inner):
                self.terms(inner, not adding)
                return []
            case Chain(first, rest) if rest and rest[0][0] in ("|", "~"):
                raise InputError(
                    f"{rest[0][0]!r} has no meaning among the terms in {node.text!r}. Fit a mixed "
                    "model with `apply`; for a logical 'or', write I(a | b)."
                )
            case Chain(first, rest) if all(symbol in _TERM_OPERATORS for symbol, _ in rest):
                terms = dict.fromkeys(self.terms(first, adding))
                for symbol, operand in rest:
                    terms = self._combined(terms, symbol, operand, adding)
                    check_size(len(terms), MOST_COLUMNS, "terms")
                return list(terms)
        return self.variable(node)

    def _combined(
        self, left: dict[Term, None], symbol: str, operand: Node, adding: bool
    ) -> dict[Term, None]:
        if symbol == "^":
            return self._power(left, operand)
        right = dict.fromkeys(self.terms(operand, adding != (symbol == "-")))
        if symbol == "+":
            left.update(right)
        elif symbol == "-":
            for term in right:
                left.pop(term, None)
        elif symbol == "*":
            left |= right | self._crossed(left, right)
        elif symbol == "/":
            left |= self._crossed(right, {frozenset().union(*left): None})
        else:
            return self._crossed(
                left, right if symbol == ":" else {frozenset().union(*right): None}
            )
        return left

    def _power(self, base: dict[Term, None], exponent: Node) -> dict[Term, None]:
        value = exponent.value if isinstance(exponent, Constant) else None
        if not (isinstance(value, float) and value >= 1 and value.is_integer()):
            raise InputError(
                f"In a formula, ^{exponent.text} would cross terms, and needs a whole number. For "
                f"a power, write I(x^{exponent.text})."
            )
        terms = base
        for _ in range(int(value) - 1):
            previous, terms = terms, self._crossed(base, terms)
            if list(terms) == list(previous):
                break
        return terms

    def _crossed(self, left: dict[Term, None], right: dict[Term, None]) -> dict[Term, None]:
        self._spend(len(left) * len(right))
        terms: dict[Term, None] = {}
        for a in left:
            terms.update({a | b: None for b in right})
            check_size(len(terms), MOST_COLUMNS, "terms")
        return terms

    def _spend(self, pairs: int) -> None:
        self.pairs += pairs
        check_size(self.pairs, MOST_PAIRS, "pairs of terms to cross")
