package main

func Example() {
	main()
	// Output:
	// count gave 3
	// Three.
}
