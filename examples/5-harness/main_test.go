package main

func Example() {
	main()
	// Output:
	// → Bash grep -q hello greeting.txt
	// → Write greeting.txt
	// → Bash grep -q hello greeting.txt
	// completed in 3 steps: It is there now.
}
