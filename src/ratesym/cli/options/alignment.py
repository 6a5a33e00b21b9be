"""The options of align, search and statistics."""

import argparse

from ratesym.cli.options.shared import Commands, command, random_options


def add(commands: Commands) -> None:
    align = command(
        commands,
        "align",
        "align",
        "align",
        "align two sequences, and say how significant the score is",
        "examples/globin_pair.fasta --mode global",
    )
    align.add_argument("fasta", metavar="FASTA", help="two sequences, or the first; - for standard input")
    align.add_argument("second", nargs="?", metavar="FASTA", help="the second")
    _scheme_options(align)
    align.add_argument(
        "--mode",
        choices=["local", "global", "semiglobal", "ungapped"],
        default="local",
        type=str.lower,
        help="semiglobal is global with free end gaps (default: local)",
    )
    align.add_argument(
        "--shuffles", type=int, metavar="N", help="0 skips the test (default: 10000, or fewer if slow)"
    )
    align.add_argument(
        "--null",
        choices=["shuffle", "window", "pairs", "background", "markov", "reverse"],
        default="shuffle",
        type=str.lower,
        help="what replaces the second sequence (default: shuffle)",
    )
    align.add_argument("--window", type=int, default=10, metavar="N", help="for --null window (default: 10)")
    align.add_argument(
        "--strand",
        choices=["both", "plus", "minus"],
        default="both",
        type=str.lower,
        help="of the first sequence, if it is DNA (default: both)",
    )
    _bias_options(align)
    _length_option(align)
    random_options(align)
    align.add_argument("--plot", metavar="FILE", help="draw the null scores, as .png, .svg or .pdf")

    search = command(
        commands,
        "search",
        "search",
        "search_database",
        "search a database with exact Smith–Waterman",
        "examples/globin_pair.fasta examples/globins.fasta",
    )
    search.add_argument("queries", metavar="QUERIES", help="a FASTA file")
    search.add_argument(
        "database", metavar="DATABASE", help="a FASTA file, of any size; - for standard input"
    )
    _scheme_options(search)
    search.add_argument("--ungapped", action="store_true", help="allow no gaps")
    search.add_argument(
        "--evalue", type=float, default=10, metavar="E", help="the largest to report (default: 10)"
    )
    _bias_options(search)
    random_options(search)

    statistics = command(
        commands,
        "statistics",
        "statistics",
        "statistics",
        "give Karlin and Altschul's λ, K and H; without gap costs, the ungapped ones",
        "--matrix PAM250 --open 12 --extend 2 --score 80 --lengths 300 400",
    )
    _scheme_options(statistics)
    statistics.add_argument("--estimate", action="store_true", help="even if BLAST's table has the scheme")
    statistics.add_argument("--seed", type=int, default=0, metavar="N", help="for an estimate (default: 0)")
    statistics.add_argument("--score", type=float, metavar="S", help="give the E-value of this score")
    statistics.add_argument(
        "--lengths", type=float, nargs=2, metavar=("QUERY", "DATABASE"), help="in residues"
    )
    statistics.add_argument(
        "--sequences", type=int, default=1, metavar="N", help="in the database (default: 1)"
    )
    _length_option(statistics)


def _scheme_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--matrix", metavar="M", help="a name, a file, or +2/-3 for DNA (default: BLOSUM62, or that)"
    )
    command.add_argument(
        "--open",
        type=float,
        metavar="COST",
        help="a gap of k costs open + k·extend (default: follows the matrix; 11 for BLOSUM62, 5 for +2/-3)",
    )
    command.add_argument(
        "--extend",
        type=float,
        metavar="COST",
        help="(default: follows the matrix; 1 for BLOSUM62, 2 for +2/-3)",
    )
    command.add_argument(
        "--background", metavar="FREQUENCIES", help="a name, a file or a list (default: the matrix's)"
    )


def _bias_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--no-mask", dest="mask", action="store_false", help="let simple repeats count towards significance"
    )
    command.add_argument(
        "--no-composition",
        dest="composition",
        action="store_false",
        help="do not adjust E-values for the sequences' composition",
    )


def _length_option(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--no-length-correction", dest="corrected", action="store_false", help="take E = K·m·n·exp(-λS)"
    )
