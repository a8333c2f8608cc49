package main

func Example() {
	main()
	// Output:
	// looking up bolts
	// looking up bolt
	// We have 120 bolts.
}
