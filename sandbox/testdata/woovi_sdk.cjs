// Drives the sandbox at the given URL with the Node SDK that Woovi publishes.
const assert = require("node:assert/strict");
const { createClient } = require("@woovi/node-sdk");

const baseUrl = process.argv[2];
// With no baseUrl the SDK calls Woovi's production host.
assert.match(baseUrl, /^http:\/\/127\.0\.0\.1:\d+$/);
const woovi = createClient({ appId: "sandbox", baseUrl, retries: 1 });

async function main() {
  const order = { correlationID: "charge-1", value: 5000, comment: "pedido 1" };
  const created = await woovi.charge.create(order);
  assert.equal(created.charge.status, "ACTIVE");
  assert.match(created.brCode, /^000201/);
  assert.deepEqual(await woovi.charge.create(order, { return_existing: true }), created);
  const paid = await fetch(`${baseUrl}/_sandbox/charges/charge-1/pay`, { method: "POST" });
  assert.equal(paid.status, 200);
  assert.equal((await woovi.charge.get({ id: "charge-1" })).charge.status, "COMPLETED");
  assert.equal((await woovi.charge.list()).charges.length, 1);

  const payout = { correlationID: "payment-1", value: 1200, destinationAlias: "seller@example.com", destinationAliasType: "EMAIL" };
  assert.equal((await woovi.payment.create(payout)).payment.status, "CREATED");
  await assert.rejects(woovi.payment.create(payout), { error: "Já existe um pagamento com o correlationID fornecido" });
  await woovi.payment.approve({ correlationID: "payment-1" });
  const { payment, transaction } = await woovi.payment.get({ id: "payment-1" });
  assert.equal(payment.status, "CONFIRMED");
  assert.match(transaction.endToEndId, /^E\w{31}$/);

  const { transactions } = await woovi.transactions.list();
  const received = transactions.find((line) => line.charge?.correlationID === "charge-1");
  await woovi.refund.create({ correlationID: "refund-1", value: 700, transactionEndToEndId: received.endToEndId });
  const { pixTransactionRefund } = await woovi.refund.get({ id: "refund-1" });
  assert.deepEqual([pixTransactionRefund.status, pixTransactionRefund.value], ["REFUNDED", 700]);
  await woovi.chargeRefund.create({ chargeId: "charge-1", correlationID: "refund-2", value: 300 });
  const { refunds } = await woovi.chargeRefund.list({ chargeId: "charge-1" });
  assert.deepEqual(refunds.map((refund) => refund.status), ["CONFIRMED", "CONFIRMED"]);

  assert.equal((await woovi.account.list()).accounts[0].balance.total, 10000 + 5000 - 1200 - 700 - 300);
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
