//! The agent's tools, over a few orders kept in memory.

use std::collections::BTreeMap;

use serde_json::{Value, json};

#[derive(Debug)]
struct Order {
    total: &'static str,
    status: &'static str,
    days_old: u32,
}

/// The shop's orders.
#[derive(Debug)]
pub struct Shop(BTreeMap<u32, Order>);

impl Default for Shop {
    fn default() -> Self {
        let order = |total, status, days_old| Order { total, status, days_old };
        Self(BTreeMap::from([
            (1187, order("42.50 EUR", "delivered", 6)),
            (1204, order("18.00 EUR", "shipped", 2)),
            (1230, order("99.90 EUR", "packed", 0)),
            (1033, order("64.00 EUR", "delivered", 71)),
        ]))
    }
}

impl Shop {
    /// Refunds an order that is at most 30 days old.
    pub fn refund(&mut self, number: u32) -> Value {
        self.with_order(number, |order| {
            if order.days_old > 30 {
                return json!({"error": "the order is more than 30 days old"});
            }
            order.status = "refunded";
            json!({"status": order.status, "amount": order.total})
        })
    }

    /// Cancels an order that has not left the warehouse.
    pub fn cancel(&mut self, number: u32) -> Value {
        self.with_order(number, |order| {
            if order.status != "packed" {
                return json!({"error": format!("the order was already {}", order.status)});
            }
            order.status = "cancelled";
            json!({"status": order.status})
        })
    }

    /// Says where an order is.
    pub fn track(&mut self, number: u32) -> Value {
        self.with_order(number, |order| json!({"status": order.status}))
    }

    /// Every order's status, one a line.
    pub fn ledger(&self) -> String {
        self.0.iter().map(|(number, order)| format!("order {number}: {}\n", order.status)).collect()
    }

    fn with_order(&mut self, number: u32, tool: impl FnOnce(&mut Order) -> Value) -> Value {
        self.0.get_mut(&number).map_or_else(|| json!({"error": "no such order"}), tool)
    }
}
