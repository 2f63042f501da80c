"""Every GraphQL operation that is sent. A mutation names its payload `result` and its errors `problems`.

Shopify refuses a query that could cost over 1,000 points: about one for each object that it could return.
"""

_AMOUNT = "fragment Amount on MoneyBag { shopMoney { amount } }"
_METHOD = """
fragment Method on OrderTransaction {
  kind status gateway formattedGateway manualPaymentGateway
  paymentDetails { ... on CardPaymentDetails { company number } }
}"""

# The store and its customers

INSTALLATION = """
query Installation { shop { currencyCode } currentAppInstallation { accessScopes { handle } } }"""

CUSTOMER = """
query Customer($address: String!) {
  customerByIdentifier(identifier: { emailAddress: $address }) { id defaultEmailAddress { emailAddress } }
}"""

ACCOUNT = """
query Account($id: ID!, $after: String) {
  shop { ianaTimezone }
  currentAppInstallation { accessScopes { handle } }
  customer(id: $id) {
    id firstName numberOfOrders defaultEmailAddress { emailAddress }
    orders(first: 100, after: $after) {
      nodes { id name sourceIdentifier }
      pageInfo { hasNextPage endCursor }
    }
  }
}"""

OUTLINES = """
query Outlines($id: ID!, $after: String) {
  customer(id: $id) {
    orders(first: 50, after: $after) {
      nodes {
        name processedAt cancelledAt displayFinancialStatus displayFulfillmentStatus returnStatus
        fulfillments { status displayStatus deliveredAt trackingInfo { number } }
        lineItems(first: 10) { nodes { title variantTitle } pageInfo { hasNextPage } }
      }
      pageInfo { hasNextPage endCursor }
    }
  }
}"""

METHODS = (
    """
query Methods($id: ID!, $after: String) {
  customer(id: $id) {
    orders(first: 50, after: $after) {
      nodes { name transactions { ...Method } }
      pageInfo { hasNextPage endCursor }
    }
  }
}"""
    + _METHOD
)

ORDER = (
    """
query Order($id: ID!, $size: Int!) {
  order(id: $id) {
    id name tags processedAt cancelledAt currencyCode presentmentCurrencyCode taxesIncluded
    displayFinancialStatus displayFulfillmentStatus
    cancellation { staffNote }
    disputes { status }
    marks: metafield(key: "actions") { value compareDigest }
    shippingAddress {
      firstName lastName company phone address1 address2 city provinceCode zip country countryCodeV2
    }
    shippingLines(first: 3) {
      nodes { discountedPriceSet { ...Amount } taxLines { priceSet { ...Amount } } }
      pageInfo { hasNextPage }
    }
    lineItems(first: $size) {
      nodes {
        id title variantTitle quantity currentQuantity unfulfilledQuantity requiresShipping isGiftCard
        originalUnitPriceSet { ...Amount }
        discountAllocations { allocatedAmountSet { ...Amount } }
        taxLines { priceSet { ...Amount } }
        variant { id inventoryQuantity availableForSale selectedOptions { name value } }
        product { id tags status publishedAt tracksInventory }
      }
      pageInfo { hasNextPage }
    }
    suggestedRefund(suggestFullRefund: true) {
      refundLineItems { lineItem { id } quantity subtotalSet { ...Amount } totalTaxSet { ...Amount } }
    }
    fulfillments {
      id status displayStatus requiresShipping createdAt estimatedDeliveryAt deliveredAt
      trackingInfo { company number url }
      fulfillmentLineItems(first: $size) { nodes { id quantity lineItem { id } } pageInfo { hasNextPage } }
    }
    returns(first: 5) {
      nodes {
        id name status createdAt closedAt
        exchangeLineItems(first: 1, includeRemovedItems: true) { nodes { id } }
        returnLineItems(first: $size) {
          nodes {
            id quantity processedQuantity refundedQuantity returnReasonNote
            ... on ReturnLineItem { fulfillmentLineItem { id } }
          }
          pageInfo { hasNextPage }
        }
      }
      pageInfo { hasNextPage }
    }
    refunds {
      id note createdAt return { id }
      transactions(first: 5) { nodes { id } pageInfo { hasNextPage } }
    }
    transactions { id createdAt processedAt amountSet { ...Amount } parentTransaction { id } ...Method }
  }
}"""
    + _AMOUNT
    + _METHOD
)

PARCELS = """
query Parcels($search: String!, $after: String) {
  orders(first: 100, query: $search, after: $after) {
    nodes { customer { id } fulfillments { estimatedDeliveryAt deliveredAt } }
    pageInfo { hasNextPage endCursor }
  }
}"""

# Products

PRODUCTS = """
query Products($search: String!) {
  products(first: 100, query: $search, sortKey: RELEVANCE) {
    nodes { title description status publishedAt variants(first: 1) { nodes { id } } }
  }
}"""

PRODUCTS_OF = """
query ProductsOf($ids: [ID!]!) { nodes(ids: $ids) { ... on ProductVariant { product { id } } } }"""

VARIANTS = """
query Variants($search: String!, $after: String) {
  productVariants(first: 100, query: $search, after: $after) {
    nodes {
      id price inventoryQuantity availableForSale selectedOptions { name value }
      product { id title status publishedAt tracksInventory }
    }
    pageInfo { hasNextPage endCursor }
  }
}"""

# Refunds and cancellations

QUOTE_REFUND = (
    """
query QuoteRefund($id: ID!, $lines: [RefundLineItemInput!], $shipping: Boolean) {
  order(id: $id) {
    suggestedRefund(refundLineItems: $lines, refundShipping: $shipping) {
      amountSet { ...Amount }
      refundLineItems { lineItem { id } location { id } }
    }
  }
}"""
    + _AMOUNT
)

REFUND = """
mutation Refund($refund: RefundInput!, $key: String!) {
  result: refundCreate(input: $refund) @idempotent(key: $key) { problems: userErrors { message } }
}"""

TAG = """
mutation Tag($id: ID!, $tag: String!) {
  result: tagsAdd(id: $id, tags: [$tag]) { problems: userErrors { message } }
}"""

RECENT_REFUNDS = """
query RecentRefunds($search: String!, $after: String) {
  orders(first: 25, query: $search, after: $after) {
    nodes {
      name
      marks: metafield(key: "actions") { value }
      refunds { id note createdAt return { id } transactions(first: 5) { nodes { id status } } }
    }
    pageInfo { hasNextPage endCursor }
  }
}"""

CANCEL = """
mutation Cancel($id: ID!, $note: String!) {
  result: orderCancel(
    orderId: $id, reason: CUSTOMER, restock: true, staffNote: $note,
    refundMethod: { originalPaymentMethodsRefund: false }
  ) { job { id done } problems: orderCancelUserErrors { message } }
}"""

JOB = """
query Job($id: ID!) { job(id: $id) { id done } }"""

# Returns and exchanges

OPEN_RETURN = """
mutation OpenReturn($return: ReturnInput!) {
  result: returnCreate(returnInput: $return) { problems: userErrors { message } }
}"""

QUOTE_RETURN = (
    """
query QuoteReturn($id: ID!, $lines: [SuggestedOutcomeReturnLineItemInput!]!) {
  return(id: $id) {
    suggestedFinancialOutcome(returnLineItems: $lines, exchangeLineItems: []) {
      financialTransfer { ... on RefundReturnOutcome { amount { ...Amount } } }
    }
  }
}"""
    + _AMOUNT
)

PROCESS_RETURN = """
mutation ProcessReturn($processing: ReturnProcessInput!) {
  result: returnProcess(input: $processing) { problems: userErrors { message } }
}"""

QUOTE_EXCHANGE = (
    """
query QuoteExchange($exchange: CalculateReturnInput!) {
  returnCalculate(input: $exchange) {
    returnLineItems { subtotalSet { ...Amount } totalTaxSet { ...Amount } }
    exchangeLineItems { subtotalSet { ...Amount } totalTaxSet { ...Amount } }
  }
}"""
    + _AMOUNT
)

# Changing an order

BEGIN_EDIT = (
    """
mutation BeginEdit($id: ID!) {
  result: orderEditBegin(id: $id) {
    calculatedOrder {
      id totalPriceSet { ...Amount }
      lineItems(first: 100) { nodes { id quantity editableQuantity variant { id } } }
    }
    problems: userErrors { message }
  }
}"""
    + _AMOUNT
)

SET_QUANTITY = (
    """
mutation SetQuantity($id: ID!, $line: ID!, $quantity: Int!) {
  result: orderEditSetQuantity(id: $id, lineItemId: $line, quantity: $quantity, restock: true) {
    calculatedOrder { totalPriceSet { ...Amount } }
    problems: userErrors { message }
  }
}"""
    + _AMOUNT
)

ADD_VARIANT = (
    """
mutation AddVariant($id: ID!, $variant: ID!, $quantity: Int!) {
  result: orderEditAddVariant(id: $id, variantId: $variant, quantity: $quantity, allowDuplicates: true) {
    calculatedLineItem { id }
    calculatedOrder { totalPriceSet { ...Amount } }
    problems: userErrors { message }
  }
}"""
    + _AMOUNT
)

ADD_DISCOUNT = (
    """
mutation AddDiscount($id: ID!, $line: ID!, $discount: OrderEditAppliedDiscountInput!) {
  result: orderEditAddLineItemDiscount(id: $id, lineItemId: $line, discount: $discount) {
    calculatedOrder { totalPriceSet { ...Amount } }
    problems: userErrors { message }
  }
}"""
    + _AMOUNT
)

COMMIT_EDIT = """
mutation CommitEdit($id: ID!, $note: String!) {
  result: orderEditCommit(id: $id, staffNote: $note, notifyCustomer: false) {
    problems: userErrors { message }
  }
}"""

UPDATE_ORDER = """
mutation UpdateOrder($order: OrderInput!) {
  result: orderUpdate(input: $order) { problems: userErrors { message } }
}"""

CREATE_ORDER = """
mutation CreateOrder($order: OrderCreateOrderInput!) {
  result: orderCreate(order: $order, options: { inventoryBehaviour: DECREMENT_OBEYING_POLICY }) {
    problems: userErrors { message }
  }
}"""

SET_MARKS = """
mutation SetMarks($id: ID!, $value: String!, $digest: String) {
  result: metafieldsSet(
    metafields: [{ ownerId: $id, key: "actions", type: "json", value: $value, compareDigest: $digest }]
  ) { problems: userErrors { message } }
}"""
