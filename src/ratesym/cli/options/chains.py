"""The options of chain and simulate."""

from ratesym.cli.options.shared import Commands, command, model_options, root_option, set_option


def add(commands: Commands) -> None:
    chain = command(
        commands,
        "chain",
        "chain",
        "chain",
        "analyse a discrete-time Markov chain",
        "examples/five_states.csv --steps 2",
    )
    chain.add_argument("file", metavar="FILE", help="a table of transition probabilities")
    set_option(chain)
    chain.add_argument("--steps", type=int, metavar="N", help="give the chances after N steps")
    chain.add_argument("--paths", nargs=2, metavar=("FROM", "TO"), help="list the paths of that many steps")
    chain.add_argument("--path", metavar="STATES", help="give the probability of a path, as in a,b,b")
    chain.add_argument("--hit", metavar="STATES", help="give the mean number of steps to reach any of these")
    chain.add_argument("--closed-form", action="store_true", help="derive Pⁿ for a symbolic n")
    chain.add_argument("--rates", action="store_true", help="find the rate matrix whose P(1) this is")
    chain.add_argument("--proof", action="store_true", help="show why it is reversible or not")
    chain.add_argument("--exact", action="store_true", help="work in fractions, not floats")
    chain.add_argument("--plot", metavar="FILE", help="draw the state diagram, as .png, .svg or .pdf")

    simulate = command(
        commands,
        "simulate",
        "simulate",
        "simulate",
        "simulate an alignment, a history, a path or sequences",
        "K80 --set kappa=2 --tree examples/primates.nwk --sites 100",
    )
    model_options(simulate, nargs="?")
    kind = simulate.add_mutually_exclusive_group(required=True)
    kind.add_argument(
        "--tree", metavar="FILE", help="an alignment along this Newick tree; +G4 means four categories"
    )
    kind.add_argument("-t", "--time", metavar="T", help="one site's history until time T")
    kind.add_argument(
        "--steps", type=int, metavar="N", help="a path of a chain, whose file is given as MODEL"
    )
    kind.add_argument("--like", metavar="FASTA", help="sequences from a Markov model fitted to these")
    kind.add_argument(
        "--background",
        metavar="NAME",
        help="sequences from Swiss-Prot39, Robinson, uniform-protein or uniform-DNA",
    )
    simulate.add_argument("--sites", type=int, metavar="N", help="the length of each sequence")
    simulate.add_argument(
        "--count", type=int, default=1, metavar="N", help="how many sequences, for --like and --background"
    )
    simulate.add_argument(
        "--order", type=int, metavar="M", help="for --like (default: the best of 0 to 3 by BIC)"
    )
    simulate.add_argument(
        "--pseudocount", type=float, default=1.0, metavar="X", help="for --like (default: 1)"
    )
    simulate.add_argument("--start", metavar="STATE", help="the first state (default: drawn at stationarity)")
    root_option(simulate)
    simulate.add_argument(
        "--table",
        action="store_true",
        help="with --tree, write traits as CSV, as is done anyway for states of different lengths",
    )
    simulate.add_argument("--seed", type=int, help="makes the result repeatable")
