from ratesym.cli.main import run

run()
