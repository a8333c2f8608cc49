package main

func Example() {
	main()
	// Output:
	// the supervisor may not use Write
	// writer → Write NOTES.md
	// The writer has started the notes.
}
