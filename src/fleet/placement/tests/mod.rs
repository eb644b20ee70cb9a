mod pick_n;
mod progress;
