package cmdline

import (
	"slices"
	"strings"
)

// publishes says how a command changes things for other people, or "".
func publishes(program string, args []word) string {
	a := parseArgs(args, "-R -X -C -w -F --repo --method --prefix --workspace --filter --context --namespace -n", false)
	if program == "gh" || program == "glab" {
		return forgeRisk(a)
	}
	verbs, risk := publishing(program)
	if verbs == "" || a.has("--dry-run --help") && !slices.ContainsFunc(a.values("--dry-run"), func(w word) bool { return among(w.text, "false none") }) {
		return ""
	}
	if among(program, "docker podman") && a.has("--push") && among(a.operand(0), "build buildx") {
		return risk
	}
	// Build tools take any number of goals, and others a group before the verb.
	n := 1
	if among(program, "mvn mvnw gradle gradlew sbt") {
		n = len(a.operands)
	} else if among(a.operand(0), "image manifest compose npm nuget pub trunk") || strings.HasPrefix(a.operand(0), "+") {
		n = 2
	}
	for i := range n {
		if among(a.operand(i), verbs) {
			return risk
		}
	}
	return ""
}

// publishing returns the verbs with which a program publishes or deploys.
func publishing(program string) (verbs, risk string) {
	const publish, deploy = "publishes or withdraws a package", "changes a deployment"
	switch program {
	case "npm", "pnpm", "yarn", "bun", "lerna", "changeset", "deno", "jsr", "vsce", "ovsx":
		return "publish unpublish deprecate", publish
	case "cargo", "poetry", "uv", "flit", "hatch", "pdm", "maturin", "dart", "flutter", "gradle", "gradlew", "sbt":
		return "publish yank", publish
	case "twine", "conan", "anaconda":
		return "upload", publish
	case "gem", "nuget", "dotnet", "pod", "docker", "podman", "buildah", "oras", "crane":
		return "push yank", publish
	case "mvn", "mvnw":
		return "deploy release:perform", publish
	case "mix":
		return "hex.publish", publish
	case "goreleaser":
		return "release publish", publish
	case "helm":
		return "push install upgrade uninstall rollback", deploy
	case "terraform", "tofu", "pulumi", "cdk":
		return "apply destroy up deploy", deploy
	case "kubectl":
		return "apply create delete replace patch scale drain", deploy
	case "vercel", "netlify", "firebase", "fly", "flyctl", "wrangler", "serverless":
		return "deploy publish", deploy
	}
	return "", ""
}

// forgeRisk judges the clients of GitHub and GitLab.
func forgeRisk(a arguments) string {
	writes := among(a.operand(1), "create merge close reopen delete edit comment review upload set run rerun cancel fork archive rename transfer sync")
	if a.operand(0) == "api" {
		methods := a.values("-X --method")
		writes = len(methods) > 0 && !strings.EqualFold(methods[0].text, "GET") || len(methods) == 0 && a.has("-f -F --field --raw-field --input")
	}
	if writes && !a.has("--help") {
		return "changes something that others see"
	}
	return ""
}
