"""The options of trait."""

from ratesym.cli.options.ancestors import ancestor_options
from ratesym.cli.options.shared import Commands, command, root_option, set_option


def add(commands: Commands) -> None:
    trait = command(
        commands,
        "trait",
        "trait",
        "trait",
        "fit the rates of a discrete trait on a dated tree, or test two traits for correlation",
        "examples/lizards.csv examples/lizards.nwk --column habitat -m ARD",
    )
    trait.add_argument("table", metavar="TABLE", help="species and their states, as CSV, text or .xlsx")
    trait.add_argument("tree", metavar="TREE", help="a Newick or NEXUS file; its branch lengths are kept")
    trait.add_argument(
        "-m",
        "--model",
        metavar="MODEL",
        help="ER, SYM, ARD, ordered, a file with a rate matrix or edges, or edges such as "
        "'present -> absent: loss' (default: ER, or ARD for two traits)",
    )
    trait.add_argument(
        "--column",
        action="append",
        metavar="NAME",
        help="the trait; give two for Pagel's test of correlation",
    )
    root_option(trait, "equal")
    trait.add_argument(
        "--states", metavar="A,B,C", help="all the states, in order (default: those seen, sorted)"
    )
    set_option(trait)
    trait.add_argument("--rate", metavar="MU", help="multiply your matrix by MU, a number or a name to fit")
    trait.add_argument(
        "--starts",
        type=int,
        default=12,
        metavar="N",
        help="how many sets of rates to climb from (default: 12)",
    )
    trait.add_argument("--seed", type=int, default=0, metavar="N", help="for those starts (default: 0)")
    trait.add_argument(
        "--plot", metavar="FILE", help="draw the tree with a pie at each node, as .png, .svg or .pdf"
    )
    ancestor_options(trait, has_sites=False)
