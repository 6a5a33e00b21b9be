"""The options of models, derive, prove and eval."""

from ratesym.cli.options.shared import Commands, command, model_options
from ratesym.codegen.backends import LANGUAGES

# What `derive --what` offers, and the method of a model that gives it.
QUANTITIES = {
    "transition": "transition",
    "stationary": "stationary",
    "rates": "rates",
    "scale": "scale",
    "eigenvalues": "eigenvalues",
    "diagonalisation": "diagonalisation",
    "eigenvectors": "diagonalisation",
    "holding-times": "holding_times",
    "jump-chain": "jump_chain",
    "ts-tv": "ts_tv_ratio",
    "distance": "distance",
    "variance": "distance_variance",
    "identity": "expected_identity",
    "time-to-identity": "time_to_identity",
    "counts": "expected_counts",
    "dwell-times": "dwell_times",
    "pattern": "pattern_probability",
    "distribution": "distribution",
    "hitting-times": "hitting_times",
    "absorption": "absorption",
    "absorption-times": "absorption_times",
}
# The claims that `verify` has an option for.
CLAIMS = {
    "transition": "P(t), or some of its entries",
    "stationary": "the stationary distribution",
    "weights": "weights that satisfy detailed balance",
    "distance": "a distance, in proportions such as p, or P and Q",
}
STYLES = ["text", "latex", "markdown"]


def add(commands: Commands) -> None:
    command(commands, "models", "models", "catalogue", "list the named models", "--json")

    derive = command(
        commands, "derive", "models", "derive", "derive a closed form", "TN93 --format latex -o tn93.tex"
    )
    model_options(derive)
    derive.add_argument(
        "--what",
        choices=QUANTITIES,
        default="transition",
        type=str.lower,
        metavar="WHAT",
        help=f"one of {', '.join(QUANTITIES)} (default: transition)",
    )
    derive.add_argument(
        "--of",
        metavar="WHICH",
        help="for counts, the changes (AG,GA); for dwell-times and hitting-times, the states (AG); for "
        "pattern, a tree with states for tips ('(A:t1,A:t2,C:t3)'); for distribution, the start "
        "(A, or A=p,C=1-p)",
    )
    derive.add_argument(
        "--root",
        metavar="START",
        help="for pattern, the distribution at the root (default: the stationary one)",
    )
    derive.add_argument(
        "--diff",
        action="append",
        default=[],
        metavar="NAME",
        help="differentiate in t or a parameter; repeat for a second derivative",
    )
    derive.add_argument(
        "--jacobian",
        action="extend",
        nargs="*",
        metavar="NAME",
        help="take the first derivatives in these variables, or in all; pi stands for all the frequencies",
    )
    derive.add_argument("--format", choices=STYLES + LANGUAGES, default="text", type=str.lower)
    derive.add_argument(
        "--name", help="the name of an exported function (default: from the model and --what)"
    )
    derive.add_argument("--plain", action="store_true", help="export only the formula, with no checks")
    derive.add_argument("--steps", action="store_true", help="show the worked derivation, step by step")
    derive.add_argument("--check", action="store_true", help="also verify the result's certificate")

    prove = command(
        commands, "prove", "models", "prove", "prove or refute that a model is reversible", "UNREST"
    )
    model_options(prove)
    claim = prove.add_mutually_exclusive_group()
    claim.add_argument(
        "--lumpable", metavar="GROUPS", help="ask instead if it is lumpable over these groups, as in AG/CT"
    )
    claim.add_argument(
        "--special-case-of", metavar="MODEL", help="ask instead if it is a special case of another"
    )
    claim.add_argument(
        "--lie-closed", action="store_true", help="ask instead if it is closed under the Lie bracket"
    )
    prove.add_argument("--format", choices=STYLES, default="text", type=str.lower)
    prove.add_argument(
        "--check", action="store_true", help="also verify the proof, by an independent checker"
    )

    verify = command(
        commands,
        "verify",
        "verify",
        "verify",
        "check a formula of your own, exactly",
        "HKY85 --transition examples/hky85_claim.txt",
    )
    model_options(verify)
    kind = verify.add_mutually_exclusive_group(required=True)
    for name, meaning in CLAIMS.items():
        kind.add_argument(f"--{name}", metavar="FILE", help=meaning)
    kind.add_argument("--formula", metavar="FILE", help="any other result, which --what names")
    verify.add_argument("--what", choices=QUANTITIES, type=str.lower, metavar="WHAT", help="as for derive")
    verify.add_argument("--of", metavar="WHICH", help="as for derive")
    verify.add_argument("--root", metavar="WHICH", help="as for derive")
    verify.add_argument("--format", choices=STYLES, default="text", type=str.lower)
    verify.add_argument("--check", action="store_true", help="also check the verdict against its evidence")

    evaluate = command(
        commands,
        "eval",
        "models",
        "evaluate",
        "compute P(t) and the stationary distribution",
        "HKY85 -t 0.1 --set kappa=2 --set pi=0.1,0.2,0.3,0.4",
    )
    model_options(evaluate)
    evaluate.add_argument("-t", "--time", metavar="T", help="the time, or several with commas between")
    evaluate.add_argument(
        "--digits",
        type=int,
        metavar="N",
        help="significant digits to print (default: 12); any number is exact",
    )
    evaluate.add_argument("--plot", metavar="FILE", help="draw P(t) against t, as .png, .svg or .pdf")
