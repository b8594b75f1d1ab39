from litmus_action.cli import main

raise SystemExit(main())
