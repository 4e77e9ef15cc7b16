package sandbox_test

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	"github.com/google/uuid"

	"github.com/pixonce/pixonce/sandbox"
)

// A client that makes a new key for each try pays twice when one reply is lost.
func Example() {
	provider, err := sandbox.New(sandbox.Options{Dialect: "lbpay"})
	if err != nil {
		log.Fatal(err)
	}
	server := httptest.NewServer(provider)
	defer server.Close()
	defer provider.Close()
	_ = provider.SetFaults(sandbox.Plan{Next: []sandbox.Fault{sandbox.LostReply}})

	token := logIn(server.URL)
	for paid := false; !paid; {
		body := fmt.Sprintf(`{"externalId":%q,"amount":2500,"pixKey":"ana@example.com"}`, uuid.NewString())
		request, _ := http.NewRequest(http.MethodPost, server.URL+"/v1/pix/withdraw", strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+token)
		if response, err := http.DefaultClient.Do(request); err == nil {
			paid = response.Body.Close() == nil
		}
	}

	fmt.Println(len(provider.Books().Movements(0)), "payments")
	fmt.Println(provider.Audit().Findings[0].Message)
	// Output:
	// 2 payments
	// A payout had no clear answer, was dropped, and was sent again under a new key. Both were paid: R$ 25,00 too much. Retry with the same key.
}

func logIn(base string) string {
	response, err := http.PostForm(base+"/v1/oauth2/token",
		url.Values{"grant_type": {"client_credentials"}, "client_id": {"sandbox"}, "client_secret": {"sandbox"}})
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	var reply struct {
		Token string `json:"access_token"`
	}
	_ = json.NewDecoder(response.Body).Decode(&reply)
	return reply.Token
}
