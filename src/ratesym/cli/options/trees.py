"""The options of distance, likelihood and tree."""

from ratesym.cli.options.shared import Commands, command, model_options


def add(commands: Commands) -> None:
    distance = command(
        commands,
        "distance",
        "distance",
        "distance",
        "estimate distances between aligned sequences",
        "examples/primates.phy -m TN93",
    )
    distance.add_argument(
        "alignment",
        metavar="ALIGNMENT",
        help="FASTA, PHYLIP, NEXUS, Clustal or Stockholm; - for standard input",
    )
    model_options(distance, "-m", "--model", required=True)
    distance.add_argument(
        "--format", choices=["table", "csv", "phylip", "json"], default="table", type=str.lower
    )
