from breastinsight.cli import main

main()
