from trapline.cli import main

main()
