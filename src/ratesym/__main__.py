from ratesym.cli.main import main

raise SystemExit(main())
