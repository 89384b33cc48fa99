from mgraph.cli import main

main()
