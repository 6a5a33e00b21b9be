"""The named models. Each is defined by its rates alone; all else is derived."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from itertools import combinations

import sympy

from ratesym.core.errors import RatesymError, shortened
from ratesym.data.alphabets import DNA, PROTEIN
from ratesym.models.building import birth_death, from_function
from ratesym.models.codons import codon_model
from ratesym.models.files import paml_model, reversible_model
from ratesym.models.lie_markov import BASES, PAIRINGS, lie_markov
from ratesym.models.model import Model
from ratesym.models.named_values import values_in
from ratesym.models.names import CODON_FREQUENCIES, ModelName, parse_name
from ratesym.substitution.site_rates.catalogue import DISTRIBUTIONS
from ratesym.substitution.validation import MAX_STATES
lazy from ratesym.data.inputs import FrequenciesLike

_MK = re.compile(r"(ordered)?mk([0-9]{0,9})")
_PI = sympy.symbols("pi_A pi_C pi_G pi_T")
_EQUAL = (1, 1, 1, 1)
_KAPPA, _THETA = sympy.symbols("kappa theta")
_GTR_RATES = sympy.symbols("a b c d e f")


def _dna(exchangeabilities: Sequence[object], weights: Sequence[object], name: str) -> Model:
    """Exchangeabilities are in the order AC, AG, AT, CG, CT, GT."""
    by_pair = dict(zip(combinations(range(4), 2), exchangeabilities, strict=True))
    matrix = [[by_pair.get((min(i, j), max(i, j)), 0) for j in range(4)] for i in range(4)]
    return reversible_model(name, DNA, matrix, weights)


def _transitions(purine: object, pyrimidine: object) -> list[object]:
    return [1, purine, 1, 1, pyrimidine, 1]


def _coded(code: str, weights: Sequence[object], name: str) -> Model:
    """Equal digits share a rate, named as GTR's first such. G↔T's is 1, as in IQ-TREE."""
    return _dna([1 if digit == code[-1] else _GTR_RATES[code.index(digit)] for digit in code], weights, name)


def _unrestricted(name: str) -> Model:
    return Model([["*" if a == b else sympy.Symbol(f"q_{a}{b}") for b in DNA] for a in DNA], DNA, name)


def _strand_symmetric(name: str) -> Model:
    """A change has the rate of the change that it makes on the other strand."""
    complement = dict(zip(DNA, reversed(DNA), strict=True))
    return from_function(DNA, lambda a, b: "q_" + min(a + b, complement[a] + complement[b]), name)


def _equal_rates(states: Sequence[str], name: str) -> Model:
    rate = sympy.Rational(1, len(states) - 1)
    return Model([["*" if a == b else rate for b in states] for a in states], states, name)


def _empirical(name: str) -> Model:
    return paml_model(
        files("ratesym.models").joinpath("data", f"{name}.dat").read_text(encoding="utf-8"), name
    )


@dataclass(frozen=True)
class Entry:
    name: str
    family: str
    summary: str
    build: Callable[[str], Model]
    aliases: tuple[str, ...] = ()


def _entries() -> list[Entry]:
    pi_a, pi_c, pi_g, pi_t = _PI
    kappa_1, kappa_2, kappa_r, kappa_y = sympy.symbols("kappa_1 kappa_2 kappa_R kappa_Y")
    weak = (1 - _THETA) / 2
    strong = _THETA / 2
    hky = _transitions(_KAPPA, _KAPPA)
    f84 = _transitions(1 + _KAPPA / (pi_a + pi_g), 1 + _KAPPA / (pi_c + pi_t))
    reversible: list[tuple[str, str, Sequence[object], Sequence[object], str]] = [
        ("K80", "Kimura 1980: transitions are kappa times as fast", hky, _EQUAL, "K2P"),
        (
            "K81",
            "Kimura 1981: transitions kappa_1; A↔T and C↔G kappa_2",
            [1, kappa_1, kappa_2, kappa_2, kappa_1, 1],
            _EQUAL,
            "K3P K3ST TPM1",
        ),
        ("F81", "Felsenstein 1981: any frequencies", [1] * 6, _PI, ""),
        ("F84", "Felsenstein 1984: transitions 1 + kappa/π_R and 1 + kappa/π_Y", f84, _PI, ""),
        ("HKY85", "Hasegawa, Kishino & Yano 1985: kappa and any frequencies", hky, _PI, "HKY"),
        ("T92", "Tamura 1992: kappa and a GC content theta", hky, (weak, strong, strong, weak), ""),
        (
            "TN93",
            "Tamura & Nei 1993: A↔G kappa_R, C↔T kappa_Y",
            _transitions(kappa_r, kappa_y),
            _PI,
            "TN TrN",
        ),
        ("SYM", "Zharkikh 1994: six rates, equal frequencies", _GTR_RATES, _EQUAL, ""),
        ("GTR", "Tavaré 1986: a to f are AC, AG, AT, CG, CT, GT", _GTR_RATES, _PI, "REV"),
    ]
    entries = [
        Entry("JC69", "DNA", "Jukes & Cantor 1969: all rates equal", partial(_equal_rates, DNA), ("JC",))
    ]
    for name, summary, rates, weights, aliases in reversible:
        entries.append(Entry(name, "DNA", summary, partial(_dna, rates, weights), tuple(aliases.split())))
    entries.append(
        Entry("UNREST", "DNA", "Yang 1994: twelve free rates q_AC to q_TG", _unrestricted, ("UNR",))
    )
    summary = "strand-symmetric: six rates q_AC to q_CT"
    entries.append(Entry("SSM", "DNA", summary, _strand_symmetric, ("strand-symmetric", "STRSYM")))
    # IQ-TREE's names for rate codes, with free and with equal frequencies, and then other programs'.
    for code, free, equal in [
        ("010020", "", "TNe TrNef TN93ef TNef TrNe TN93e"),
        ("012210", "K81u K3Pu K81uf K3Puf TPM1uf TPM1u", ""),
        ("010212", "TPM2u TPM2uf", "TPM2"),
        ("012012", "TPM3u TPM3uf", "TPM3"),
        ("012230", "TIM TIM1 TIM1uf", "TIMe TIMef TIM1ef TIM1e"),
        ("010232", "TIM2 TIM2uf", "TIM2e TIM2ef"),
        ("012032", "TIM3 TIM3uf", "TIM3e TIM3ef"),
        ("012314", "TVM", "TVMe TVMef"),
    ]:
        for names, weights, kind in ((free, _PI, "any"), (equal, _EQUAL, "equal")):
            if names:
                name, *others = names.split()
                summary = f"{code}, {kind} frequencies"
                entries.append(Entry(name, "rate code", summary, partial(_coded, code, weights), (*others,)))
    summary = "Bishop & Friday 1987: all rates equal"
    entries.append(Entry("Poisson", "protein", summary, partial(_equal_rates, PROTEIN)))
    for name, summary in {
        "Dayhoff": "Dayhoff, Schwartz & Orcutt 1978",
        "DCMut": "Dayhoff's counts, by Kosiol & Goldman 2005",
        "JTT": "Jones, Taylor & Thornton 1992",
        "JTT-DCMut": "JTT's counts, by Kosiol & Goldman 2005",
        "WAG": "Whelan & Goldman 2001",
        "LG": "Le & Gascuel 2008",
        "VT": "Müller & Vingron 2000",
        "Blosum62": "Henikoff & Henikoff 1992",
        "Gonnet": "Gonnet, Cohen & Benner 1992",
        "PMB": "Veerassamy, Smith & Tillier 2003",
        "Q.pfam": "Minh et al. 2021",
        "Q.bird": "Minh et al. 2021, birds",
        "Q.insect": "Minh et al. 2021, insects",
        "Q.mammal": "Minh et al. 2021, mammals",
        "Q.plant": "Minh et al. 2021, plants",
        "Q.yeast": "Minh et al. 2021, yeasts",
        "mtREV": "Adachi & Hasegawa 1996, mitochondrial",
        "mtMAM": "Yang, Nielsen & Hasegawa 1998, mammals' mitochondria",
        "mtART": "Abascal, Posada & Zardoya 2007, arthropods' mitochondria",
        "mtZOA": "Rota-Stabelli, Yang & Telford 2009, animals' mitochondria",
        "mtMet": "Le, Dang & Le 2017, animals' mitochondria",
        "mtVer": "Le, Dang & Le 2017, vertebrates' mitochondria",
        "mtInv": "Le, Dang & Le 2017, invertebrates' mitochondria",
        "cpREV": "Adachi et al. 2000, chloroplast",
        "rtREV": "Dimmic et al. 2002, retroviruses",
        "HIVb": "Nickle et al. 2007, HIV between patients",
        "HIVw": "Nickle et al. 2007, HIV within patients",
        "FLU": "Dang et al. 2010, influenza",
        "FLAVI": "Le & Vinh 2020, flaviviruses",
    }.items():
        entries.append(Entry(name, "protein", summary, _empirical, ("mtREV24",) if name == "mtREV" else ()))
    for name, summary in {
        "GY94": "Goldman & Yang 1994: kappa, omega and codon frequencies",
        "MG94": "Muse & Gaut 1994: kappa, omega and base frequencies",
    }.items():
        entries.append(
            Entry(name, "codon", summary, codon_model, ("GY",) if name == "GY94" else ("MG", "MGK"))
        )
    for pairing in PAIRINGS:
        for number, matrices in BASES.items():
            build = partial(lie_markov, number, pairing)
            short = (number,) if pairing == "RY" else ()
            entries.append(Entry(pairing + number, "Lie-Markov", " + ".join(matrices), build, short))
    return entries


def _key(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).casefold()


ENTRIES = _entries()
PATTERNS = {
    "012345": "any six-digit rate code for AC AG AT CG CT GT, with any frequencies",
    "RY5.6b": "Lie-Markov models; WS and MK in place of RY pair the bases otherwise. The numbers are "
    + " ".join(BASES),
    "Mk5": "Lewis 2001: equal rates among that many states",
    "OrderedMk5": "the same, with changes only between neighbouring states",
    "+F +FQ": "free or equal frequencies",
    "+F1X4 +F3X4": "codon frequencies from those of the bases, in all or at each position",
    **{f"+{suffix}": kind.summary for suffix, kind in DISTRIBUTIONS.items()},
    "+I": "a proportion p_inv of invariant sites",
    "+ASC": "Lewis's correction, for the likelihood of an alignment that has variable sites only",
    "HKY{2}+G4{0.5}": "values in braces, as IQ-TREE and RAxML-NG print them",
    "a -> b: x": "on the command line, your own edges, with ; between them",
    "NAME(…)": "on the command line, a model built by product(K80, K80), copies(HKY85, 2), "
    "hidden_classes(K80, 3), birth_death(5, b, i*d) or from_function(5, mu*pi_j)",
}
_BY_NAME = {_key(name): entry for entry in ENTRIES for name in (entry.name, *entry.aliases)}


def parsed_name(text: str) -> ModelName:
    return parse_name(text, is_named)


def is_named(name: str) -> bool:
    return _key(name) in _BY_NAME or bool(re.fullmatch(r"[0-9]{6}|(ordered)?mk[0-9]*", _key(name)))


def _hint(name: str) -> str:
    """Only for a slip of the keys: names that differ in a letter, such as mtREV and rtREV, are two models."""
    key = _key(name)
    names = [*(entry.name for entry in ENTRIES), "OrderedMk"]
    close = [known for known in names if sorted(_key(known)) == sorted(key) or _key(known)[:-1] == key]
    return f" Did you mean {close[0]}?" if len(close) == 1 and len(key) > 3 else ""


def _base(parsed: ModelName, states: int | Iterable[str] | None, genetic_code: int | str | None) -> Model:
    name = parsed.base.name
    entry = _BY_NAME.get(_key(name))
    from_bases = [suffix for suffix in parsed.suffixes if suffix in CODON_FREQUENCIES]
    if sum(suffix[0] == "F" for suffix in parsed.suffixes) > 1:
        raise RatesymError(f"{shortened(parsed)} names its frequencies twice.")
    if genetic_code is not None or from_bases:
        if not entry or entry.family != "codon":
            raise RatesymError(
                f"Only GY94 and MG94 take {f'+{from_bases[0]}' if from_bases else 'a genetic code'}."
            )
        return codon_model(entry.name, 1 if genetic_code is None else genetic_code, *from_bases)
    if found := _MK.fullmatch(_key(name)):
        family = "OrderedMk" if found[1] else "Mk"
        states = int(found[2]) if found[2] and states is None else states
        if isinstance(states, int):
            states = [str(k) for k in range(min(states, MAX_STATES + 1))]
        if not isinstance(states, Iterable) or not 2 <= len(labels := list(states)) <= MAX_STATES:
            raise RatesymError(
                f"{family} needs from 2 to {MAX_STATES} states. Write {family}5, say, for five."
            )
        name = f"{family}{len(labels)}"
        return birth_death(labels, 1, 1, name) if found[1] else _equal_rates(labels, name)
    if not is_named(name):
        raise RatesymError(
            f"There is no model called {shortened(name)}.{_hint(name)} `ratesym models` lists the named "
            "ones, and any other can be read from a file."
        )
    if states is not None:
        raise RatesymError(f"Only Mk takes `states`, ordered or not; those of {name} are fixed.")
    return entry.build(entry.name) if entry else _coded(_key(name), _PI, name)


def extended(base: Model, name: ModelName) -> Model:
    """The base with the name's suffixes and values."""
    for suffix in sorted(
        name.without_values().suffixes, key=lambda suffix: (suffix == "I", suffix[0] != "F")
    ):
        if suffix == "ASC":
            raise RatesymError(
                f"{base.name}+ASC: +ASC corrects the likelihood of a tree for how sites were chosen, and is "
                "no part of a rate matrix. Drop it here. It goes with `likelihood`, `compare` and `tree`, "
                "and in Python with a model's name or ascertainment=True in their functions."
            )
        if suffix == "FQ":
            equal = base.with_frequencies([sympy.Rational(1, len(base.states))] * len(base.states))
            base = Model.defined_by(replace(equal.definition, name=f"{base.name}+FQ"))
        elif suffix in CODON_FREQUENCIES:
            if not base.name.endswith(suffix):  # The base is built with them.
                raise RatesymError(f"Only GY94 and MG94 take +{suffix}.")
        elif suffix == "FU":  # IQ-TREE's word for the frequencies that come with the model.
            if base.definition.simplex.symbols:
                raise RatesymError("+FU needs the frequencies, as in +FU{0.3,0.2,0.2,0.3}.")
        elif suffix[0] == "F":
            has_own = base.definition.simplex.symbols or (base.name == "UNREST")
            base = base if suffix == "FO" and has_own else base.with_frequencies()
        elif suffix == "I":
            base = base.with_invariant()
        else:
            base = base.with_site_rates(suffix)
    values = values_in(name, base.definition)
    return base.subs(values) if values else base


def model(
    name: str,
    scaled: bool = True,
    *,
    frequencies: FrequenciesLike | None = None,
    states: int | Iterable[str] | None = None,
    genetic_code: int | str | None = None,
) -> Model:
    """Get a model from the catalogue.

    Parameters
    ----------
    name : str
        In any case, or one of IQ-TREE's six-digit rate codes. +F frees the frequencies and +FQ makes them
        equal; +G, +G4 and +R4 let rates vary across sites; +I adds invariant sites. Values may follow each
        part in braces, as in "HKY{2.5}+F{0.3,0.2,0.2,0.3}+G4{0.5}".
    scaled : bool
        Whether to scale Q to one substitution per unit time.
    frequencies : FrequenciesLike, optional
        Frequencies in place of the model's own.
    states : int or iterable of str, optional
        For Mk and OrderedMk, the number of states or their names.
    genetic_code : int or str, optional
        For a codon model, NCBI's number or name of the code. The default is the standard one.

    Returns
    -------
    Model
        The model.

    Examples
    --------
    >>> model("hky").parameters
    (kappa, pi_A, pi_C, pi_G, pi_T)
    """
    if not isinstance(name, str):
        raise RatesymError(
            f"A model's name is a string, not {shortened(repr(name))}. For a matrix, use Model."
        )
    parsed = parsed_name(name)
    result = extended(_base(parsed, states, genetic_code), parsed)
    if frequencies is not None:
        result = result.with_frequencies(frequencies)
    return result.scaled() if scaled else result


def as_model(given: str | Model) -> Model:
    if not isinstance(given, str | Model):
        raise RatesymError(f"Expected a model or its name, not {shortened(repr(given))}.")
    return model(given) if isinstance(given, str) else given
