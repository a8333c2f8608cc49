# The suite fails if any other scenario fails, or if one of these passes.
# The sep-2640 scenarios, for the extension that serves skills, check nothing of
# a client that lacks it, as rein does.
client:
  # Extensions for logins with no user at a browser. rein has the authorization
  # code flow only; a token that was got in another way can go in a header.
  - auth/client-credentials-basic
  - auth/client-credentials-jwt
  - auth/enterprise-managed-authorization
  - auth/wif-jwt-bearer
  # The extension for sender-constrained tokens, which the Go SDK lacks.
  - auth/dpop
  - auth/dpop-nonce
