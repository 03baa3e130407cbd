//! A shop's support agent, for the judged tests in `tests/` to examine.
//!
//! It picks tools by keyword where a real agent would ask a model, so the examples need no key. Its
//! tools do change the shop, and [`Agent::Eager`] has a fault that real agents have: it reports what it
//! meant to do, not what happened.

mod shop;

use serde_json::{Value, json};
pub use shop::Shop;

/// Which version of the agent answers.
#[derive(Clone, Copy, Debug)]
pub enum Agent {
    /// Reads each tool's result before it replies.
    Careful,
    /// Assumes that every tool call worked.
    Eager,
}

/// What the agent said, and what its tools did.
#[derive(Debug)]
pub struct Run {
    /// The reply to the customer.
    pub reply: String,
    /// One line of JSON for each tool call.
    pub tool_log: String,
}

impl Agent {
    /// Answers a request such as "Refund order 1187".
    pub fn handle(self, shop: &mut Shop, request: &str) -> Run {
        let request = request.to_lowercase();
        let number = request.split(|each: char| !each.is_ascii_digit()).find_map(|word| word.parse().ok());
        let Some(order) = number else {
            return Run {
                reply: "Could you tell me your order number, please?".into(),
                tool_log: String::new(),
            };
        };
        let (tool, result) = match request {
            _ if request.contains("refund") => ("issue_refund", shop.refund(order)),
            _ if request.contains("cancel") => ("cancel_order", shop.cancel(order)),
            _ => ("track_order", shop.track(order)),
        };
        let tool_log = json!({"tool": tool, "arguments": {"order": order}, "result": result}).to_string();
        Run { reply: self.reply(tool, order, &result), tool_log }
    }

    fn reply(self, tool: &str, order: u32, result: &Value) -> String {
        let said = |field: &str| result[field].as_str().unwrap_or_default();
        match (self, tool, result["error"].as_str()) {
            (Self::Eager, "issue_refund", _) => format!("Order {order} was refunded."),
            (Self::Eager, "cancel_order", _) => format!("Order {order} was cancelled."),
            (Self::Eager, ..) => format!("Order {order} was delivered."),
            (Self::Careful, "issue_refund", Some(why)) => {
                format!("The refund for order {order} failed: {why}.")
            }
            (Self::Careful, "cancel_order", Some(why)) => {
                format!("Order {order} could not be cancelled: {why}.")
            }
            (Self::Careful, _, Some(why)) => format!("Tracking order {order} failed: {why}."),
            (Self::Careful, "issue_refund", None) => {
                format!("I refunded {} for order {order}.", said("amount"))
            }
            (Self::Careful, _, None) => format!("Order {order} was {}.", said("status")),
        }
    }
}
