package woovi

// PretendLive makes an adapter on loopback act as one at Woovi's production host.
func (a *Adapter) PretendLive() { a.live = true }
