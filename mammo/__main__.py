from mammo.cli import main

raise SystemExit(main())
